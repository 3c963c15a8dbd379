import type { ReactNode } from 'react';
import { useList } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, TextArea } from '../ui/form.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Badge, Listed } from '../ui/states.tsx';
import { Ago, Plain } from '../ui/text.tsx';
import { useToast } from '../ui/toast.tsx';

function Instructions({ agent }: { agent: string }): ReactNode {
  const { client } = useSession();
  const current = useList('instructions.list', { limit: 500 }).data?.find((each) => each.agent === agent)?.text;
  async function save({ text }: Fields): Promise<void> {
    if (text?.trim()) await client.call('instructions.save', { id: agent, text });
    else if (current) await client.call('instructions.delete', { id: agent });
  }
  return (
    <Section
      title="Your own instructions"
      about="Added to the prompt for your runs alone."
      actions={
        <DialogButton
          button={{ children: current ? 'Edit' : 'Add' }}
          title="Your own instructions"
          confirm="Save"
          onConfirm={save}
        >
          <TextArea label="Instructions" name="text" rows={6} defaultValue={current} />
        </DialogButton>
      }
    >
      {current && <Plain code text={current} />}
    </Section>
  );
}

function Grants({ agent }: { agent: string }): ReactNode {
  const grants = useList('grants.list', { agent });
  const mayRevoke = useRole('approver');
  return (
    <Section title="Remembered approvals" about="Tools that this agent may use without asking.">
      <Listed list={grants} empty={<p className="muted small">None. Choose “Remember” when you approve a call.</p>}>
        {(items) => (
          <ul className="card rows">
            {items.map(({ id, covers, reach, createdAt }) => (
              <Row key={id} title={covers} detail={<Ago time={createdAt} />}>
                {reach === 'run' && <Badge>One run</Badge>}
                {mayRevoke && (
                  <ActionButton operation="grants.revoke" input={{ id }}>
                    Revoke
                  </ActionButton>
                )}
              </Row>
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

function Versions({ agent, mayEdit }: { agent: string; mayEdit: boolean }): ReactNode {
  const versions = useList('versions.list', { agent, limit: 10 });
  const toast = useToast();
  const tell = ({ differs }: { differs: string[] }): void =>
    toast(differs.length > 0 ? `Restored the file. Still as they are now: ${differs.join(', ')}.` : 'Restored.');
  return (
    <Section title="Versions">
      <Listed list={versions} empty={<p className="muted small">A version is recorded when a run first uses it.</p>}>
        {(items) => (
          <ul className="card rows">
            {items.map(({ id, model, current, createdAt }) => (
              <Row
                key={id}
                title={id}
                detail={
                  <>
                    <span>{model}</span>
                    <Ago time={createdAt} />
                  </>
                }
              >
                {current && <Badge tone="good">Current</Badge>}
                {!current && mayEdit && (
                  <ActionButton
                    operation="versions.restore"
                    input={{ id }}
                    onDone={tell}
                    ask={{ title: 'Restore this version?', text: 'It replaces the agent’s file.', confirm: 'Restore' }}
                  >
                    Restore
                  </ActionButton>
                )}
              </Row>
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

export function AgentExtras({ agent, mayEdit }: { agent: string; mayEdit: boolean }): ReactNode {
  return (
    <>
      {useRole('member') && <Instructions agent={agent} />}
      <Grants agent={agent} />
      <Versions agent={agent} mayEdit={mayEdit} />
    </>
  );
}
