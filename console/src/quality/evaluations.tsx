import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useList } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { money, shortVersion } from '../format.ts';
import { evaluationPath } from '../paths.ts';
import { AgentOptions } from '../run/fields.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Select } from '../ui/form.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Empty, Listed, Needs } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { useQueryField } from '../ui/use-query-field.ts';
import { ProposedCases } from './cases.tsx';
import { Rate } from './charts.tsx';
import { EvaluationView, Verdict } from './evaluation-view.tsx';

function Evaluate({ agent }: { agent?: string }): ReactNode {
  const { client } = useSession();
  const [, navigate] = useLocation();
  const start = async (fields: Fields): Promise<void> => {
    const { id } = await client.call('evals.create', { agent: agent ?? fields.agent ?? 'default' });
    navigate(evaluationPath(id));
  };
  return (
    <DialogButton
      button={{ icon: 'play', children: 'Evaluate' }}
      title={`Evaluate ${agent ?? 'an agent'}`}
      confirm="Start"
      onConfirm={start}
    >
      <p className="muted">
        Each case runs several times in a throwaway workspace. Those that ask the model cost money.
      </p>
      {!agent && (
        <Select label="Agent" name="agent">
          <AgentOptions />
        </Select>
      )}
    </DialogButton>
  );
}

export function Evaluations({ agent }: { agent?: string }): ReactNode {
  const [id] = useQueryField('id');
  const evaluations = useList('evals.list', { agent, limit: 20 }, { live: true, enabled: !id });
  if (id) return <EvaluationView id={id} />;
  return (
    <div className="sections">
      <Section
        title="Evaluations"
        about="An agent’s cases, run and compared with its baseline."
        actions={
          <Needs role="member" to="evaluate">
            <Evaluate agent={agent} />
          </Needs>
        }
      >
        <Listed
          list={evaluations}
          empty={
            <Empty icon="done" title="No evaluations yet">
              <p>
                Open <Link href="/runs">a run that has ended</Link>, make a case of it, and then evaluate its agent.
              </p>
            </Empty>
          }
        >
          {(items) => (
            <ul className="card rows">
              {items.map((item) => (
                <Row
                  key={item.id}
                  href={evaluationPath(item.id)}
                  title={`${item.agent} ${shortVersion(item.version)}`}
                  detail={
                    <>
                      <Ago time={item.createdAt} />
                      <span>{money(item.usd)}</span>
                      {item.candidateId && <span>Candidate</span>}
                    </>
                  }
                >
                  <span className="wide-only">
                    <Rate rate={item.passRate} />
                  </span>
                  <Verdict evaluation={item} />
                </Row>
              ))}
            </ul>
          )}
        </Listed>
      </Section>
      <ProposedCases agent={agent} />
    </div>
  );
}
