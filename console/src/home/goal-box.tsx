import { type ReactNode, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { useLocation } from 'wouter';
import { useTask } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { assertUploadable, base64Of } from '../api/transfer.ts';
import { runPath } from '../paths.ts';
import { AgentOptions, LimitFields, ScopeField } from '../run/fields.tsx';
import { Button, FileButton } from '../ui/button.tsx';
import { type Fields, Form, numberIn, submitOnEnter } from '../ui/form.tsx';
import { Failure } from '../ui/states.tsx';

function describeFilled(box: HTMLElement | null): string {
  const filled = [...(box?.querySelectorAll<HTMLInputElement>('[name]') ?? [])].filter(({ value }) => value !== '');
  return filled.map(({ labels, value }) => `${labels?.[0]?.textContent}: ${value}`).join(' · ');
}

export function GoalBox(): ReactNode {
  const { client, me } = useSession();
  const [, navigate] = useLocation();
  const [goal, setGoal] = useState('');
  const [files, setFiles] = useState<File[]>([]);
  const [showsOptions, setShowsOptions] = useState((me.scopes?.length ?? 0) > 1);
  const options = useRef<HTMLDivElement>(null);
  const [chosen, setChosen] = useState('');
  const isBlank = goal.trim() === '';

  const start = useTask(
    async ({ agent, scope, turns, usd }: Fields) => {
      assertUploadable(files);
      const uploads = files.map(async (file) => ({
        path: file.name,
        content: await base64Of(file),
        encoding: 'base64' as const,
      }));
      const limits = { turns: numberIn(turns), usd: numberIn(usd) };
      return client.call('runs.create', { goal, agent, scope, limits, files: await Promise.all(uploads) });
    },
    ({ id }) => navigate(runPath(id)),
  );

  function toggleOptions(): void {
    setChosen(describeFilled(options.current));
    setShowsOptions(!showsOptions);
  }

  const attach = (added: File[]): void =>
    setFiles([...files.filter(({ name }) => !added.some((file) => file.name === name)), ...added]);

  return (
    <div className="stack">
      <Form className="goal-box" onFields={(fields) => !isBlank && !start.isPending && start.mutate(fields)}>
        <textarea
          className="grows"
          rows={3}
          autoFocus
          aria-label="Goal"
          placeholder="Describe the result you want, in your own words…"
          value={goal}
          onChange={({ target }) => setGoal(target.value)}
          onKeyDown={submitOnEnter}
        />
        {files.length > 0 && (
          <div className="actions">
            {files.map((file) => (
              <Button
                key={file.name}
                icon="close"
                label={`Remove ${file.name}`}
                onClick={() => setFiles(files.filter((other) => other !== file))}
              >
                {file.name}
              </Button>
            ))}
          </div>
        )}
        {/* Hidden and not removed, so that what was set still holds. A browser can only report an error on show. */}
        <div
          ref={options}
          className="fields"
          hidden={!showsOptions}
          onInvalid={() => flushSync(() => setShowsOptions(true))}
        >
          <LimitFields />
          <ScopeField />
        </div>
        {!showsOptions && chosen && <p className="muted small">{chosen}</p>}
        <div className="actions">
          <select name="agent" aria-label="Agent">
            <AgentOptions />
          </select>
          <FileButton kind="quiet" icon="attach" label="Attach files" multiple onFiles={attach} />
          <Button kind="quiet" aria-expanded={showsOptions} onClick={toggleOptions}>
            Options
          </Button>
          <span className="pushed" />
          <Button type="submit" kind="primary" disabled={isBlank} busy={start.isPending}>
            Start
          </Button>
        </div>
      </Form>
      <Failure error={start.error} />
    </div>
  );
}
