import { type ReactNode, useState } from 'react';
import { useAction } from '../api/queries.ts';
import { Button } from '../ui/button.tsx';
import { Form, submitOnEnter } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';

export function MessageBox({ runId, prompt }: { runId: string; prompt: string }): ReactNode {
  const [text, setText] = useState('');
  const send = useAction('runs.message', (_, sent) => setText((typed) => (typed === sent.text ? '' : typed)));
  const isBlank = text.trim() === '';
  return (
    <div className="stack">
      <Failure error={send.error} />
      <Form className="composer" onFields={() => !isBlank && !send.isPending && send.mutate({ id: runId, text })}>
        <textarea
          className="grows"
          rows={1}
          aria-label={prompt}
          placeholder={`${prompt}…`}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onKeyDown={submitOnEnter}
        />
        <Button type="submit" kind="primary" icon="send" label="Send" disabled={isBlank} busy={send.isPending} />
      </Form>
    </div>
  );
}
