import MiniSearch from 'minisearch';
import { head } from '../run/text.ts';
import type { Tool } from './tool.ts';
import { isTopical, termOf, termsOf, UNSPACED, wordsOf } from './words.ts';

const LONGEST_INDEXED = 4000;
const MOST_FOUND = 8;

/** A match this far below the best is there by a stray word. */
const LEAST_SHARE_OF_BEST = 0.3;

/** A tool that only says why it may not be called comes after the one that does the same job. */
const WEIGHT_OF_REFUSED = 0.5;

/** Whether the query is the tool's name, with or without its server. */
export function isNamed({ name }: Tool, query: string): boolean {
  return [name, name.slice(name.indexOf('/') + 1)].some((each) => each.toLowerCase() === query.toLowerCase());
}

interface Hit {
  tool: Tool;
  /** Those of the query that it has. */
  queryTerms: string[];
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
  const toolAt = (id: number): Tool => tools[id] as Tool;
  const index = new MiniSearch({
    fields: ['name', 'description', 'fields'],
    tokenize: termsOf,
    processTerm: (term) => term,
    searchOptions: {
      boost: { name: 3, fields: 0.3 },
      boostDocument: (id) => (toolAt(id).refusal ? WEIGHT_OF_REFUSED : 1),
      prefix: (term) => term.length > 3 || UNSPACED.test(term),
      fuzzy: (term) => term.length > 5 && !/\d/.test(term) && 1,
    },
  });
  index.addAll(
    tools.map(({ name, description, inputSchema }, id) => ({
      id,
      name,
      description: head(description, LONGEST_INDEXED),
      fields: head(Object.keys(inputSchema.properties ?? {}).join(' '), LONGEST_INDEXED),
    })),
  );

  function relevantTo(query: string, mayUse: (tool: Tool) => boolean): Hit[] {
    // "Create a flight" is not answered by every tool that creates something.
    const hasTopic = termsOf(query).some(isTopical);
    const hits = index.search(query, {
      filter: ({ id, queryTerms }) => mayUse(toolAt(id)) && (!hasTopic || queryTerms.some(isTopical)),
    });
    const least = (hits[0]?.score ?? 0) * LEAST_SHARE_OF_BEST;
    return hits.filter(({ score }) => score >= least).map(({ id, queryTerms }) => ({ tool: toolAt(id), queryTerms }));
  }

  return (query, mayUse) => {
    const words = query.split(/[\s,]+/);
    const names = words.filter((word) => /[_./]/.test(word));
    const named = tools.filter((tool) => [query, ...names].some((name) => isNamed(tool, name)) && mayUse(tool));
    const onlyNames = words.every((word) => names.includes(word) && named.some((tool) => isNamed(tool, word)));
    if (onlyNames) return { found: named.slice(0, MOST_FOUND), total: named.length, unmatched: [] };

    const hits = relevantTo(query, mayUse);
    const bestWith = (word: string): Tool | undefined =>
      hits.find(({ queryTerms }) => queryTerms.includes(termOf(word)))?.tool;
    const ranked = [...new Set([...named, ...hits.map(({ tool }) => tool)])];
    // Each word has its best tool shown, or the many tools for one word would crowd out those for another.
    const leaders = wordsOf(query).flatMap((word) => bestWith(word) ?? []);
    const shown = [...new Set([...named, ...leaders, ...ranked])].slice(0, MOST_FOUND);
    return {
      found: ranked.filter((tool) => shown.includes(tool)),
      total: ranked.length,
      unmatched: wordsOf(query).filter((word) => !bestWith(word) && !UNSPACED.test(word)),
    };
  };
}
