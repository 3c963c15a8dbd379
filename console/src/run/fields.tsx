import type { ReactNode } from 'react';
import { useList } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { Input, Options, Select } from '../ui/form.tsx';

export function LimitFields({ turns, usd }: { turns?: number; usd?: number }): ReactNode {
  const shared = { type: 'number', placeholder: 'As the agent sets' };
  return (
    <>
      <Input {...shared} label="Most turns" name="turns" min={1} defaultValue={turns} />
      <Input {...shared} label="Most cost (USD)" name="usd" min={0} step="any" defaultValue={usd} />
    </>
  );
}

export function AgentOptions(): ReactNode {
  const { data = [] } = useList('agents.list', { limit: 500 });
  const others = data.filter(({ name, error }) => !error && name !== 'default').map(({ name }) => name);
  return <Options values={['default', ...others]} />;
}

export function ScopeField({ scope }: { scope?: string | null }): ReactNode {
  const { scopes } = useSession().me;
  if (!scopes) return <Input label="Scope" name="scope" placeholder="None" defaultValue={scope ?? ''} />;
  return (
    <Select label="Scope" name="scope" defaultValue={scope ?? undefined}>
      <Options values={scopes} />
    </Select>
  );
}
