import { isAllowed } from '../domain/policy.ts';
import type { RunSetup } from '../domain/run.ts';
import type { RunState } from '../domain/state.ts';
import { bullets, count, oneLine } from '../domain/text.ts';
import { type Section, tagged } from '../model/briefing.ts';
import type { Catalog, ToolSource } from './catalog.ts';
import { offeredTools } from './offer.ts';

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

function kindOf(source: ToolSource, setup: RunSetup, seen: string[]): string | undefined {
  // What no allow-list can take away is no kind of its own.
  const all = [...source.tools().values()].filter(({ name, refusal }) => !refusal && !isAllowed({ allow: [[]] }, name));
  const allowed = all.map(({ name }) => name).filter((name) => isAllowed(setup, name));
  const names = allowed.filter((name) => !seen.includes(name));
  if (source.prefix)
    return `${source.prefix}*: ${source.describe()}${names.length > 0 ? ` It has ${someOf(names)}` : ''}`;
  if (names.length === 0) return undefined;
  // A source's own line would promise tools that an allow-list has taken away.
  return allowed.length === all.length ? source.describe() : someOf(names);
}

/** A line for each kind of tool that a run may use and does not see. It waits for no server. */
export function kindsOfTools(catalog: Catalog, state: RunState): string {
  const seen = offeredTools(catalog, state).map(({ name }) => name);
  const sources = catalog.sources.filter((source) => mayUseSource(state.setup, source));
  return bullets(sources.flatMap((source) => kindOf(source, state.setup, seen) ?? []));
}

export function moreTools(catalog: Catalog): Section {
  return async ({ state }) =>
    tagged('more_tools', kindsOfTools(catalog, state) || 'This run has no more than you see.');
}
