import type { ReactNode } from 'react';
import type { Run } from '../../../src/core/run/run.ts';
import { oneLine } from '../../../src/core/run/text.ts';
import { useAction } from '../api/queries.ts';
import { MessageBox } from '../run/message-box.tsx';
import { Button } from '../ui/button.tsx';
import { Failure, Needs } from '../ui/states.tsx';
import { Markdown } from '../ui/text.tsx';
import { Origin, RequestHeading } from './request-heading.tsx';

/** `within` is the run whose page this is on. That has a message box already, which only steers while it is paused. */
export function QuestionCard({ run, within }: { run: Run; within?: string }): ReactNode {
  const { id, goal, question, status, updatedAt } = run;
  const answer = useAction('runs.message');
  if (!question) return null;
  return (
    <div className="card request" role="group" aria-label="Question">
      <RequestHeading icon="question">
        <Markdown text={question.text} />
        {status === 'paused' && (
          <p className="muted small">The run is paused, and reads your answer once it is resumed.</p>
        )}
        {id !== within && <Origin runId={id} goal={oneLine(goal)} since={updatedAt} />}
      </RequestHeading>
      <Failure error={answer.error} />
      <Needs role="member" to="answer">
        {!!question.options?.length && (
          <div className="actions">
            {question.options.map((text, index) => (
              <Button
                key={index}
                disabled={answer.isPending || answer.isSuccess}
                onClick={() => answer.mutate({ id, text, questionId: question.id })}
              >
                {text}
              </Button>
            ))}
          </div>
        )}
        {(id !== within || status === 'paused') && (
          <MessageBox runId={id} questionId={question.id} prompt="Type an answer" />
        )}
      </Needs>
    </div>
  );
}
