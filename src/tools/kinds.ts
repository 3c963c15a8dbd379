import { ALWAYS_ALLOWED, isAllowed } from '../domain/policy.ts';
import type { RunSetup } from '../domain/run.ts';
import { bullets, count, oneLine } from '../domain/text.ts';
import { type Section, tagged } from '../model/briefing.ts';
import type { Catalog, ToolSource } from './catalog.ts';

const MOST_NAMED = 12;

/** A server is judged by its name alone, since its tools are not known while it is down. */
export function mayUseSource({ allow }: RunSetup, { prefix }: ToolSource): boolean {
  if (prefix === undefined) return true;
  const reaches = (pattern: string): boolean =>
    pattern.startsWith(prefix) || (pattern.includes('*') && prefix.startsWith(pattern.slice(0, pattern.indexOf('*'))));
  return allow.every((patterns) => patterns.some(reaches));
}

export function someOf(names: string[]): string {
  const shown = names.slice(0, MOST_NAMED).map((name) => oneLine(name, 100));
  const rest = names.length - shown.length;
  return rest > 0 ? `${shown.join(', ')} and ${count(rest, 'other')}.` : `${shown.join(', ')}.`;
}

function kindOf(source: ToolSource, setup: RunSetup): string | undefined {
  const all = [...source.tools().values()].filter(({ name, refusal }) => !refusal && !ALWAYS_ALLOWED.includes(name));
  const names = all.map(({ name }) => name).filter((name) => isAllowed(setup, name));
  const { prefix } = source;
  if (prefix) {
    const own = names.map((name) => name.slice(prefix.length));
    return `${prefix}*: ${source.describe()}${own.length > 0 ? ` It has ${someOf(own)}` : ''}`;
  }
  if (names.length === 0) return undefined;
  // A source's own line would promise tools that an allow-list has taken away.
  return names.length === all.length ? source.describe() : someOf(names);
}

/** A line for each kind of tool that a run may use. It waits for no server. */
export function kindsOfTools({ sources }: Catalog, setup: RunSetup): string {
  return bullets(
    sources.filter((source) => mayUseSource(setup, source)).flatMap((source) => kindOf(source, setup) ?? []),
  );
}

export function moreTools(catalog: Catalog): Section {
  return async ({ state }) => tagged('more_tools', kindsOfTools(catalog, state.setup));
}
