import type { Core } from '../../core/core.ts';
import { catalogFor } from '../../core/hooks.ts';
import { type Section, tagged } from '../../core/model/briefing.ts';
import { isAllowed, isAlwaysAllowed } from '../../core/run/policy.ts';
import type { RunSetup } from '../../core/run/run.ts';
import type { RunState } from '../../core/run/state.ts';
import { bullets, count, oneLine } from '../../core/run/text.ts';
import { wordsOf } from '../../core/search/words.ts';
import type { Catalog, ToolSource } from '../../core/tools/catalog.ts';
import { offeredTools } from '../../core/tools/offer.ts';
import { isTelling, isTopical, partHumps, termOf } from './synonyms.ts';

/** The most characters that describe one source's tools. */
const ROOM = 500;
/** Servers after these are only named, so that no number of servers crowds the first message. */
const MOST_DESCRIBED = 20;

/** Whether the allow-lists could match a source's tools. Only the prefix is known while a server is down. */
export function mayUseSource({ allow }: RunSetup, { prefix }: ToolSource): boolean {
  if (prefix === undefined) return true;
  const reaches = (pattern: string): boolean =>
    pattern.startsWith(prefix) || (pattern.includes('*') && prefix.startsWith(pattern.slice(0, pattern.indexOf('*'))));
  return allow.every((patterns) => patterns.some(reaches));
}

/** As many of the items as there is room for. */
function listOf(items: string[]): string {
  const [first, ...others] = items.map((item) => oneLine(item, 100));
  let list = first ?? '';
  for (const item of others) {
    if (list.length + item.length > ROOM) return `${list} and more.`;
    list += `, ${item}`;
  }
  return `${list}.`;
}

/** The topic words in tools' names, most frequent first. */
function topicsOf(names: string[]): string[] {
  const topics = new Map<string, { word: string; uses: number }>();
  for (const name of names) {
    for (const word of wordsOf(partHumps(name.slice(name.indexOf('/') + 1))).filter(isTelling)) {
      const term = termOf(word);
      const topic = topics.get(term) ?? { word, uses: 0 };
      topic.uses += 1;
      if (isTopical(term) && !/\d/.test(word)) topics.set(term, topic);
    }
  }
  return [...topics.values()].sort((a, b) => b.uses - a.uses).map(({ word }) => word);
}

/** Lists the tools' names if all fit. Otherwise lists keywords to search for, which say more than a few names would. */
export function someOf(names: string[]): string {
  const topics = names.join(', ').length > ROOM ? topicsOf(names) : [];
  return topics.length > 0 ? `${count(names.length, 'tool')}, with words such as: ${listOf(topics)}` : listOf(names);
}

function kindOf(source: ToolSource, setup: RunSetup, seen: string[]): string | undefined {
  // Every run has the always-allowed tools, so they are not worth describing.
  const all = [...source.tools().values()].filter(({ name, refusal }) => !refusal && !isAlwaysAllowed(name));
  const allowed = all.map(({ name }) => name).filter((name) => isAllowed(setup, name));
  const names = allowed.filter((name) => !seen.includes(name));
  if (source.prefix) {
    const line = `${source.prefix}*: ${source.describe()}`;
    return names.length > 0 ? `${line} It has ${someOf(names)}` : line;
  }
  if (names.length === 0) return undefined;
  // A source's own line would promise tools that an allow-list has taken away.
  return allowed.length === all.length ? source.describe() : someOf(names);
}

/** A line for each kind of tool that a run may use and does not see. It waits for no server. */
export function kindsOfTools(catalog: Catalog, state: RunState): string {
  const seen = offeredTools(catalog, state).map(({ name }) => name);
  const sources = catalog.sources.filter((source) => mayUseSource(state.setup, source));
  const surplus = sources.filter(({ prefix }) => prefix).slice(MOST_DESCRIBED);
  const lines = sources.flatMap((source) =>
    surplus.includes(source) ? [] : (kindOf(source, state.setup, seen) ?? []),
  );
  if (surplus.length > 0) {
    lines.push(`${count(surplus.length, 'more server')}: ${listOf(surplus.map(({ prefix }) => `${prefix}*`))}`);
  }
  return bullets(lines);
}

export function moreTools(core: Core): Section {
  return async ({ state }) =>
    tagged('more_tools', kindsOfTools(catalogFor(core, state.setup), state) || 'This run has no more than you see.');
}
