import type { ReactNode } from 'react';
import type { Run } from '../../../src/domain/run.ts';
import { useAction } from '../api/queries.ts';
import { MessageBox } from '../run/message-box.tsx';
import { Button } from '../ui/button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Failure, Needs } from '../ui/states.tsx';
import { Ago, Markdown } from '../ui/text.tsx';
import { RunLink } from './approval-card.tsx';

/** `within` is the run whose page this is on, which has a message box already. */
export function QuestionCard({ run, within }: { run: Run; within?: string }): ReactNode {
  const { id, question, updatedAt } = run;
  const answer = useAction('runs.message');
  if (!question) return null;
  return (
    <div className="card request" role="group" aria-label="Question">
      <div className="request-heading">
        <span className="emblem tone-warn">
          <Icon name="question" />
        </span>
        <div>
          <Markdown text={question.text} />
          {id !== within && (
            <p className="meta">
              <RunLink id={id} />
              <Ago time={updatedAt} />
            </p>
          )}
        </div>
      </div>
      <Failure error={answer.error} />
      <Needs role="member" to="answer">
        {!!question.options?.length && (
          <div className="actions">
            {question.options.map((text, index) => (
              <Button key={index} disabled={answer.isPending} onClick={() => answer.mutate({ id, text })}>
                {text}
              </Button>
            ))}
          </div>
        )}
        {id !== within && <MessageBox runId={id} prompt="Type an answer" />}
      </Needs>
    </div>
  );
}
