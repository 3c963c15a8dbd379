import { type ReactNode, useState } from 'react';
import { statusOf, useAction } from '../api/queries.ts';
import { Button } from '../ui/button.tsx';
import { Form, submitOnEnter } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';

interface Props {
  runId: string;
  prompt: string;
  /** The question that a message begun now would answer. */
  questionId: string | null;
}

export function MessageBox({ runId, prompt, questionId }: Props): ReactNode {
  // A message is for the question that was on show when its typing began, whatever has been asked since.
  const [draft, setDraft] = useState({ text: '', questionId });
  const send = useAction('runs.message', (_, sent) =>
    setDraft((typed) => (typed.text === sent.text ? { ...typed, text: '' } : typed)),
  );
  const isBlank = draft.text.trim() === '';

  function submit(): void {
    if (isBlank || send.isPending) return;
    // Once told that their question has closed, whoever sends the text again means it for the run as it is now.
    const wasRefused = statusOf(send.error) === 409 && send.variables?.questionId === draft.questionId;
    const message = wasRefused ? { ...draft, questionId } : draft;
    setDraft(message);
    send.mutate({ id: runId, ...message });
  }

  return (
    <div className="stack">
      <Failure error={send.error} />
      <Form className="composer" onFields={submit}>
        <textarea
          className="grows"
          rows={1}
          aria-label={prompt}
          placeholder={`${prompt}…`}
          value={draft.text}
          onChange={({ target }) =>
            setDraft({ text: target.value, questionId: isBlank ? questionId : draft.questionId })
          }
          onKeyDown={submitOnEnter}
        />
        <Button type="submit" kind="primary" icon="send" label="Send" disabled={isBlank} busy={send.isPending} />
      </Form>
    </div>
  );
}
