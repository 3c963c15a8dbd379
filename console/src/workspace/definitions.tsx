import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { statusOf, useList, useRead } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { withQuery } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Input, TextArea } from '../ui/form.tsx';
import { Icon } from '../ui/icon.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Badge, Empty, Listed, Loaded, Needs, Notice } from '../ui/states.tsx';
import { useQueryField } from '../ui/use-query-field.ts';
import { AgentExtras } from './agent-extras.tsx';
import { Editor } from './editor.tsx';

/** Agents and skills are both Markdown files with front matter, and are managed alike. */
type Kind = 'agents' | 'skills';

const WORDS = {
  agents: { one: 'agent', all: 'Agents', about: 'A prompt, a model, and the tools and limits that go with them.' },
  skills: { one: 'skill', all: 'Skills', about: 'Know-how that an agent reads when a task calls for it.' },
};

function useMayEdit(): boolean {
  const { scopes } = useSession().me;
  return useRole('approver') && !scopes;
}

function WhyLocked({ kind }: { kind: Kind }): ReactNode {
  return (
    <Needs role="approver" to={`change ${kind}`}>
      <p className="muted small">{WORDS[kind].all} are shared, and read-only from within a scope.</p>
    </Needs>
  );
}

function New({ kind }: { kind: Kind }): ReactNode {
  const { client } = useSession();
  const [path, navigate] = useLocation();
  const title = `New ${WORDS[kind].one}`;
  const create = async ({ name = '', description, body = '' }: Fields): Promise<void> => {
    const id = name.trim();
    const front = Object.entries({ ...(kind === 'skills' && { name: id }), description });
    const source = `---\n${front.map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`).join('')}---\n${body}\n`;
    await client
      .call(`${kind}.save`, { id, source: source.replaceAll('\r\n', '\n'), version: null })
      .catch((error) => Promise.reject(statusOf(error) === 409 ? new Error('That name is taken.') : error));
    navigate(withQuery(path, { name: id }));
  };
  return (
    <DialogButton button={{ icon: 'plus', children: title }} title={title} confirm="Create" onConfirm={create}>
      <Input label="Name" name="name" placeholder="weekly-report" required />
      <Input label="What it is for" name="description" required />
      <TextArea label="Instructions" name="body" rows={6} required />
    </DialogButton>
  );
}

function One({ kind, id }: { kind: Kind; id: string }): ReactNode {
  const { client } = useSession();
  const [path, navigate] = useLocation();
  const mayEdit = useMayEdit();
  const query = useRead(`${kind}.get`, { id }, { live: true });
  return (
    <div className="stack">
      <div className="heading">
        <nav className="crumbs" aria-label="Path">
          <Link href={path}>{WORDS[kind].all}</Link>
          <Icon name="forward" />
          <h2>{id}</h2>
        </nav>
        {mayEdit && query.data?.version && (
          <ActionButton
            icon="trash"
            label="Delete"
            operation={`${kind}.delete`}
            input={{ id }}
            onDone={() => navigate(path)}
            ask={{
              title: `Delete ${id}?`,
              text: 'Its files are deleted. Runs that used it are kept.',
              confirm: 'Delete',
            }}
          />
        )}
      </div>
      <Loaded query={query}>
        {({ source, version, error }) => (
          <>
            {error && <Notice tone="bad">{error}</Notice>}
            {!version && !error && <Notice>This one is built in. Saving puts your own version in its place.</Notice>}
            <Editor
              name={`${kind}/${id}`}
              text={source}
              version={version}
              locked={!mayEdit && <WhyLocked kind={kind} />}
              save={(text, expected) => client.call(`${kind}.save`, { id, source: text, version: expected })}
              reload={query.refetch}
            />
          </>
        )}
      </Loaded>
    </div>
  );
}

function All({ kind }: { kind: Kind }): ReactNode {
  const [path] = useLocation();
  const list = useList(`${kind}.list`, {}, { live: true });
  const { all, about } = WORDS[kind];
  return (
    <Section title={all} about={about} actions={useMayEdit() ? <New kind={kind} /> : <WhyLocked kind={kind} />}>
      <Listed
        list={list}
        empty={
          <Empty icon="file" title={`No ${kind} yet`}>
            Write one here, or copy it into the workspace’s {kind} folder.
          </Empty>
        }
      >
        {(items) => (
          <ul className="card rows">
            {items.map((item) => (
              <Row
                key={item.name}
                title={item.name}
                href={withQuery(path, { name: item.name })}
                detail={item.error ?? item.description}
              >
                {item.error && <Badge tone="bad">Broken</Badge>}
                {'builtIn' in item && item.builtIn && <Badge>Built in</Badge>}
              </Row>
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}

export function Agents(): ReactNode {
  const [name] = useQueryField('name');
  const mayEdit = useMayEdit();
  if (!name) return <All kind="agents" />;
  return (
    <div className="sections" key={name}>
      <One kind="agents" id={name} />
      <AgentExtras agent={name} mayEdit={mayEdit} />
    </div>
  );
}

export function Skills(): ReactNode {
  const [name] = useQueryField('name');
  return name ? <One key={name} kind="skills" id={name} /> : <All kind="skills" />;
}
