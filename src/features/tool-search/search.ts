import { head } from '../../core/run/text.ts';
import { createTextIndex } from '../../core/search/text-index.ts';
import { isUnspaced, wordsOf } from '../../core/search/words.ts';
import type { Tool } from '../../core/tools/tool.ts';
import { isTelling, isTopical, partHumps, termOf } from './synonyms.ts';

const LONGEST_INDEXED = 4000;
const MOST_FOUND = 8;

/** A match this far below the best is there by a stray word. */
const LEAST_SHARE_OF_BEST = 0.3;

/** A tool that only says why it may not be called comes after the one that does the same job. */
const WEIGHT_OF_REFUSED = 0.5;

/** The parts of a tool that are searched, and what a match in each counts for. */
const FIELDS: { weight: number; textOf(tool: Tool): string }[] = [
  { weight: 3, textOf: ({ name }) => name },
  { weight: 1, textOf: ({ description }) => description },
  { weight: 0.3, textOf: ({ inputSchema }) => Object.keys(inputSchema.properties ?? {}).join(' ') },
];

/** A name in camel case counts whole and in its parts: `GitHub` gives git, hub and github. */
const withParts = (text: string): string => `${partHumps(text)} ${text}`;

/** Whether the query is the tool's name, with or without its server. */
export function isNamed({ name }: Tool, query: string): boolean {
  return [name, name.slice(name.indexOf('/') + 1)].some((each) => each.toLowerCase() === query.toLowerCase());
}

interface Hit {
  tool: Tool;
  score: number;
  /** The query terms that the tool matches. */
  terms: Set<string>;
}

interface Matches {
  /** The best few. */
  found: Tool[];
  /** How many match, those included. */
  total: number;
  /** The words of the query that no match has, which shows a model that the matches are partial. */
  unmatched: string[];
}

export type ToolSearch = (query: string, mayUse: (tool: Tool) => boolean) => Matches;

/** Indexes tools once, for any number of searches. A query of names finds just those; any other goes by relevance. */
export function indexTools(tools: readonly Tool[]): ToolSearch {
  const termIfTelling = (word: string): string | undefined => (isTelling(word) ? termOf(word) : undefined);
  const fields = FIELDS.map(({ weight, textOf }) => {
    const index = createTextIndex((tool: Tool) => withParts(head(textOf(tool), LONGEST_INDEXED)), termIfTelling);
    for (const tool of tools) index.add(tool);
    return { weight, index };
  });

  function hitsFor(words: string[]): Hit[] {
    const hits = new Map<Tool, Hit>();
    for (const [term, word] of new Map(words.map((each) => [termOf(each), each]))) {
      for (const { weight, index } of fields) {
        for (const [tool, score] of index.resembling(word)) {
          const hit = hits.get(tool) ?? { tool, score: 0, terms: new Set() };
          hit.score += score * weight * (tool.refusal ? WEIGHT_OF_REFUSED : 1);
          hit.terms.add(term);
          hits.set(tool, hit);
        }
      }
    }
    // Having several of the words counts for more than having one of them in several places.
    return [...hits.values()].map((hit) => ({ ...hit, score: hit.score * hit.terms.size }));
  }

  function relevantTo(words: string[], mayUse: (tool: Tool) => boolean): Hit[] {
    // "Create a flight" is not answered by every tool that creates something.
    const hasTopic = words.map(termOf).some(isTopical);
    const hits = hitsFor(words)
      .filter(({ tool, terms }) => mayUse(tool) && (!hasTopic || [...terms].some(isTopical)))
      .sort((a, b) => b.score - a.score);
    const least = (hits[0]?.score ?? 0) * LEAST_SHARE_OF_BEST;
    return hits.filter(({ score }) => score >= least);
  }

  return (query, mayUse) => {
    const words = query.split(/[\s,]+/);
    const names = words.filter((word) => /[_./]/.test(word));
    const named = tools.filter((tool) => [query, ...names].some((name) => isNamed(tool, name)) && mayUse(tool));
    const onlyNames = words.every((word) => names.includes(word) && named.some((tool) => isNamed(tool, word)));
    if (onlyNames) return { found: named.slice(0, MOST_FOUND), total: named.length, unmatched: [] };

    const sought = wordsOf(withParts(query)).filter(isTelling);
    const hits = relevantTo(sought, mayUse);
    const bestWith = (word: string): Tool | undefined => hits.find(({ terms }) => terms.has(termOf(word)))?.tool;
    const ranked = [...new Set([...named, ...hits.map(({ tool }) => tool)])];
    // Each word has its best tool shown, or the many tools for one word would crowd out those for another.
    const leaders = sought.flatMap((word) => bestWith(word) ?? []);
    const shown = [...new Set([...named, ...leaders, ...ranked])].slice(0, MOST_FOUND);
    return {
      found: ranked.filter((tool) => shown.includes(tool)),
      total: ranked.length,
      unmatched: sought.filter((word) => !bestWith(word) && !isUnspaced(word)),
    };
  };
}
