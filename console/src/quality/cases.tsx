import type { ReactNode } from 'react';
import { useList } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { runPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import type { ButtonProps } from '../ui/button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Input, Select } from '../ui/form.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Listed } from '../ui/states.tsx';
import { useToast } from '../ui/toast.tsx';

const REASONS = { failed: 'Failed', rated_bad: 'Rated bad', guard: 'Stopped by a guard' };

export function MakeCase({ runId, button }: { runId: string; button: ButtonProps }): ReactNode {
  const { client } = useSession();
  const toast = useToast();
  const add = async ({ name, replies }: Fields): Promise<void> => {
    const { path, caveats } = await client.call('cases.add', { id: runId, name, replies: !!replies });
    toast([`Saved as ${path}.`, ...caveats].join(' '));
  };
  return (
    <DialogButton button={button} title="Make an evaluation case" confirm="Save the case" onConfirm={add}>
      <p className="muted">The run’s goal, files and results are copied into evals/, to test later versions with.</p>
      <Input label="Name (optional)" name="name" />
      <Select label="Replies" name="replies">
        <option value="">Ask the model each time</option>
        <option value="keep">Keep this run’s, so that it needs no key</option>
      </Select>
    </DialogButton>
  );
}

export function ProposedCases({ agent }: { agent?: string }): ReactNode {
  const proposed = useList('cases.proposed', { agent, limit: 10 });
  const mayDecide = useRole('approver');
  if (!proposed.data?.length) return null;
  return (
    <Section title="Proposed cases" about="Runs that went badly. Accept one, and later versions are tested on it.">
      <Listed list={proposed} empty={null}>
        {(items) => (
          <ul className="card rows rows-wrap">
            {items.map(({ runId, goal, reason, detail }) => (
              <Row key={runId} href={runPath(runId)} title={goal} detail={`${REASONS[reason]}. ${detail}`}>
                {mayDecide && (
                  <>
                    <MakeCase runId={runId} button={{ kind: 'quiet', children: 'Accept' }} />
                    <ActionButton kind="quiet" operation="cases.dismiss" input={{ id: runId }}>
                      Dismiss
                    </ActionButton>
                  </>
                )}
              </Row>
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}
