import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { hasEnded, type Run } from '../../../src/core/run/run.ts';
import { useSession } from '../api/session.ts';
import { runPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { Dialog, DialogButton } from '../ui/dialog.tsx';
import { type Fields, Input, numberIn, Select, TextArea } from '../ui/form.tsx';
import { useToast } from '../ui/toast.tsx';
import { LimitFields } from './fields.tsx';

function Resume({ run: { id, reason, result, limits, treeTurns, treeUsage } }: { run: Run }): ReactNode {
  const { client } = useSession();
  const button = { kind: 'primary', icon: 'play', children: 'Resume' } as const;
  if (reason !== 'limit') return <ActionButton operation="runs.resume" input={{ id }} {...button} />;
  const doubledIfReached = (limit: number, used: number): number =>
    used >= limit ? Math.ceil(used * 200) / 100 : limit;
  const resume = (fields: Fields): Promise<Run> =>
    client.call('runs.resume', {
      id,
      limits: { turns: numberIn(fields.turns), usd: numberIn(fields.usd), seconds: numberIn(fields.seconds) },
    });
  return (
    <DialogButton button={button} title="Resume with higher limits" confirm="Resume" onConfirm={resume}>
      <p className="muted">{result?.summary.split('\n')[0]}</p>
      <div className="fields">
        <LimitFields
          turns={doubledIfReached(limits.turns, treeTurns)}
          usd={doubledIfReached(limits.usd, treeUsage.usd)}
        />
        {limits.seconds && (
          <Input
            label="Most seconds"
            name="seconds"
            type="number"
            step="any"
            defaultValue={doubledIfReached(limits.seconds, treeUsage.ms / 1000)}
          />
        )}
      </div>
    </DialogButton>
  );
}

const RATINGS = {
  good: { icon: 'thumbUp', title: 'What went well?', hint: undefined },
  bad: { icon: 'thumbDown', title: 'What went wrong?', hint: 'Later runs are reminded of this, word for word.' },
} as const;

function Rate({ id, rating }: { id: string; rating: keyof typeof RATINGS }): ReactNode {
  const { client } = useSession();
  const toast = useToast();
  const { icon, title, hint } = RATINGS[rating];
  const rate = async ({ comment }: Fields): Promise<void> => {
    await client.call('runs.feedback', { id, rating, comment });
    toast(`Rated ${rating}.`);
  };
  return (
    <DialogButton button={{ icon, label: `Rate ${rating}` }} title={title} confirm="Send rating" onConfirm={rate}>
      <TextArea label="Comment (optional)" name="comment" hint={hint} />
    </DialogButton>
  );
}

export function RunActions({ run }: { run: Run }): ReactNode {
  const { id, status, cancelling } = run;
  if (cancelling) return null;
  const isStopped = status === 'paused' || status === 'failed';
  return (
    <div className="actions">
      {isStopped && <Resume run={run} />}
      {hasEnded(status) ? (
        <>
          <Rate id={id} rating="good" />
          <Rate id={id} rating="bad" />
        </>
      ) : (
        <>
          {!isStopped && (
            <ActionButton operation="runs.pause" input={{ id }} icon="pause">
              Pause
            </ActionButton>
          )}
          <ActionButton
            operation="runs.cancel"
            input={{ id }}
            icon="stop"
            ask={{
              title: 'Cancel this run?',
              text: 'It stops for good. What it has done is kept, and you can still undo or fork it.',
              confirm: 'Cancel the run',
            }}
          >
            Cancel
          </ActionButton>
        </>
      )}
    </div>
  );
}

export function ForkDialog({ id, afterTurn, onClose }: { id: string; afterTurn: number; onClose(): void }): ReactNode {
  const { client } = useSession();
  const [, navigate] = useLocation();
  const fork = async ({ message, restore }: Fields): Promise<void> => {
    const run = await client.call('runs.fork', { id, afterTurn, message, restoreFiles: !!restore });
    navigate(runPath(run.id));
  };
  return (
    <Dialog title={`Fork after turn ${afterTurn}`} confirm="Fork" onConfirm={fork} onClose={onClose}>
      <p className="muted">A new run goes on from that turn. This one stays as it is.</p>
      <TextArea label="What should it do differently? (optional)" name="message" />
      <Select label="Files" name="restore">
        <option value="">Leave them as they are now</option>
        <option value="yes">Put them back as they were after that turn</option>
      </Select>
    </Dialog>
  );
}
