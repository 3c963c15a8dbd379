import { type ReactNode, useState } from 'react';
import type { Approval } from '../../../src/core/run/approvals.ts';
import type { Decision } from '../../../src/core/run/events.ts';
import { statusOf, useTask } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { useGoal } from '../api/use-goal.ts';
import { Button } from '../ui/button.tsx';
import { Diff } from '../ui/diff.tsx';
import { type Fields, Form, TextArea } from '../ui/form.tsx';
import { Failure, Needs, Notice } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { useToast } from '../ui/toast.tsx';
import { editedInput, InputEditor } from './input-editor.tsx';
import { Origin, RequestHeading } from './request-heading.tsx';
import { subjectOf } from './subject.ts';

type Mode = 'review' | 'edit' | 'deny';

const SUBMIT = { review: 'Approve', edit: 'Approve with edits', deny: 'Deny' };

function decisionOf(mode: Mode, { input }: Approval, fields: Fields): Decision {
  if (mode === 'deny') return { decision: 'deny', reason: fields.reason };
  const remember = fields.remember as Decision['remember'];
  return { decision: 'approve', remember, input: mode === 'edit' ? editedInput(input, fields) : undefined };
}

function ApprovalOrigin({ approval: { runId, createdAt } }: { approval: Approval }): ReactNode {
  return <Origin runId={runId} goal={useGoal(runId)} since={createdAt} />;
}

/** `within` is the run whose page this is on, which needs no link. */
export function ApprovalCard({ approval, within }: { approval: Approval; within?: string }): ReactNode {
  const { id, runId, tool, reasons, preview, batch, rememberable, expiresAt } = approval;
  const subject = subjectOf(approval);
  const { client } = useSession();
  const toast = useToast();
  const [mode, setMode] = useState<Mode>('review');
  const decide = useTask(async (fields: Fields) => {
    try {
      const { status } = await client.call('approvals.decide', { id, ...decisionOf(mode, approval, fields) });
      toast(`${status === 'denied' ? 'Denied' : 'Approved'} ${subject}.`);
    } catch (error) {
      // Someone else has decided, so this card is about to go, and could not show the reason.
      if (statusOf(error) === 409) toast((error as Error).message);
      throw error;
    }
  });

  return (
    <Form className="card request" aria-label={`Approval of ${subject}`} onFields={decide.mutate}>
      <RequestHeading icon="shield">
        <p className="request-title">Allow {batch ? subject : <code>{tool}</code>}?</p>
        <p className="muted small">{reasons.join(' ')}</p>
        {runId !== within && <ApprovalOrigin approval={approval} />}
        {expiresAt && (
          <p className="ink-warn small">
            Denied <Ago time={expiresAt} /> unless someone decides.
          </p>
        )}
      </RequestHeading>
      {(mode !== 'edit' || batch) && <Diff text={preview} />}
      {mode === 'edit' && batch && (
        <Notice>
          Your edits change only the next <code>{tool}</code> call. The others are approved as they stand.
        </Notice>
      )}
      {mode === 'edit' && <InputEditor input={approval.input} />}
      {mode === 'deny' && <TextArea label="Reason" hint="The agent reads this, and adapts." name="reason" autoFocus />}
      <Failure error={decide.error} />
      <Needs role="approver" to="decide">
        <div className="actions">
          <Button
            type="submit"
            kind={mode === 'deny' ? 'danger' : 'primary'}
            busy={decide.isPending || decide.isSuccess}
            // The first press of a double click may have been on another button, whose place this one has taken.
            onClick={(event) => event.detail > 1 && event.preventDefault()}
          >
            {SUBMIT[mode]}
          </Button>
          <Button onClick={() => setMode(mode === 'review' ? 'edit' : 'review')}>
            {mode === 'review' ? 'Edit' : 'Back'}
          </Button>
          {mode === 'review' && <Button onClick={() => setMode('deny')}>Deny…</Button>}
          {rememberable && mode !== 'deny' && (
            <select className="pushed" name="remember" aria-label="Remember">
              <option value="">Just this once</option>
              <option value="run">Remember for this run</option>
              <option value="agent">Remember for this agent</option>
            </select>
          )}
        </div>
      </Needs>
    </Form>
  );
}
