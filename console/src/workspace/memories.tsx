import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { MemoryKind, type MemoryView } from '../../../src/features/memory/schemas.ts';
import { useList, useRead } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { sentenceCase } from '../format.ts';
import { filePath, runPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Form, Input, Options, Select, TextArea } from '../ui/form.tsx';
import { Row, Section } from '../ui/page.tsx';
import { Empty, Listed, Needs, Notice } from '../ui/states.tsx';
import { Ago } from '../ui/text.tsx';
import { ScopePicker, useScope } from './scope.tsx';

function MemoryDialog({ memory, scope }: { memory?: MemoryView; scope?: string }): ReactNode {
  const { client } = useSession();
  function save({ text = '', subject, kind }: Fields): Promise<unknown> {
    const fields = { scope, text, kind: MemoryKind.parse(kind) };
    if (!memory) return client.call('memories.create', { ...fields, subject });
    return client.call('memories.update', { ...fields, id: memory.id, subject: subject ?? null });
  }
  return (
    <DialogButton
      button={memory ? { kind: 'quiet', children: 'Edit' } : { icon: 'plus', children: 'New memory' }}
      title={memory ? 'Edit the memory' : 'New memory'}
      confirm="Save"
      onConfirm={save}
    >
      <TextArea label="What to remember" name="text" rows={5} required defaultValue={memory?.text} />
      <div className="fields">
        <Input label="Subject (optional)" name="subject" defaultValue={memory?.subject ?? ''} />
        <Select label="Kind" name="kind" defaultValue={memory?.kind ?? 'conclusion'}>
          <Options values={MemoryKind.options} />
        </Select>
      </div>
    </DialogButton>
  );
}

function MemoryRow({ memory, scope }: { memory: MemoryView; scope?: string }): ReactNode {
  const { id, text, kind, subject, user, source, archived, createdAt } = memory;
  return (
    <Row
      title={text}
      detail={
        <>
          <span>{sentenceCase(kind)}</span>
          {subject && <span>{subject}</span>}
          {user && <span>{user}</span>}
          <Ago time={createdAt} />
          {source && <Link href={runPath(source)}>Its run</Link>}
        </>
      }
    >
      {useRole('member') && (
        <>
          <MemoryDialog memory={memory} scope={scope} />
          <ActionButton kind="quiet" operation="memories.update" input={{ id, scope, archived: !archived }}>
            {archived ? 'Restore' : 'Archive'}
          </ActionButton>
          <ActionButton
            kind="quiet"
            icon="trash"
            label="Delete"
            operation="memories.delete"
            input={{ id, scope }}
            ask={{ title: 'Delete this memory?', text: 'Unlike archiving, this is for good.', confirm: 'Delete' }}
          />
        </>
      )}
    </Row>
  );
}

export function Memories(): ReactNode {
  const scope = useScope();
  const [query, setQuery] = useState('');
  const [archived, setArchived] = useState(false);
  const listed = useList('memories.list', { scope, archived }, { live: true, enabled: !query });
  const found = useRead('memories.search', { scope, query }, { enabled: !!query });
  const broken = useRead('memories.list', { scope, limit: 1 }).data?.broken ?? [];
  return (
    <Section
      title="Memories"
      about="What agents carry from one run to the next."
      actions={
        <Needs role="member" to="change memories">
          <MemoryDialog scope={scope} />
        </Needs>
      }
    >
      <Form className="actions" role="search" onFields={(fields) => setQuery(fields.query?.trim() ?? '')}>
        <input
          className="fills"
          type="search"
          name="query"
          aria-label="Search memories"
          placeholder="Search, then press Enter"
          onChange={({ target }) => target.value === '' && setQuery('')}
        />
        <ScopePicker />
        <select
          aria-label="Memories to show"
          disabled={!!query}
          onChange={({ target }) => setArchived(target.selectedIndex === 1)}
        >
          <Options values={['In use', 'Archived']} />
        </select>
      </Form>
      {broken.map(({ path, error }) => (
        <Notice key={path} tone="warn" actions={<Link href={filePath(path, scope)}>Open the file</Link>}>
          {error}
        </Notice>
      ))}
      <Listed
        list={query ? { data: found.data?.data, error: found.error, refetch: found.refetch } : listed}
        empty={
          <Empty icon="file" title={query ? 'No memory matches' : 'No memories here'}>
            {query ? 'Try other words.' : 'Agents remember what they learn, and your complaints. You can add one too.'}
          </Empty>
        }
      >
        {(memories) => (
          <ul className="card rows rows-wrap">
            {memories.map((memory) => (
              <MemoryRow key={memory.id} memory={memory} scope={scope} />
            ))}
          </ul>
        )}
      </Listed>
    </Section>
  );
}
