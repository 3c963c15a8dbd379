import MiniSearch from 'minisearch';
import { head } from '../domain/text.ts';
import type { Tool } from './tool.ts';

const LONGEST_INDEXED = 4000;

/** A match this far below the best is there by a stray word. */
const LEAST_SHARE_OF_BEST = 0.1;

/** A tool that only says why it may not be called comes after the one that does the same job. */
const WEIGHT_OF_REFUSED = 0.5;

const STOP_WORDS = new Set(
  'a about an and any are as at be by can did do for from how i if in into is it its me my need of on one or our please some that the their this to tool use want what when which with you your'.split(
    ' ',
  ),
);

/** The words that tools' authors use for the same thing. */
const SYNONYMS = [
  ['create', 'add', 'new', 'make', 'save'],
  ['delete', 'remove'],
  ['update', 'edit', 'change', 'modify'],
  ['get', 'read', 'show', 'view'],
  ['search', 'find', 'lookup'],
  ['cancel', 'stop', 'abort'],
  ['email', 'mail'],
  ['eval', 'evaluate', 'evaluation'],
  ['spend', 'spent', 'cost'],
  ['delegate', 'subagent', 'sub'],
];

const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}]+)/u;

/** Scripts with no spaces are indexed by overlapping pairs, which needs no dictionary. */
function pairsOf(run: string): string[] {
  const letters = Array.from(run);
  return letters.length === 1 ? letters : letters.slice(1).map((letter, index) => letters[index] + letter);
}

/** The words of a sentence, or of a name in any style. `GitHub` gives git, hub and github. */
function wordsOf(text: string): string[] {
  const spaced = (run: string): string[] => {
    const parts = run.split(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u);
    return parts.length > 1 ? [...parts, run] : parts;
  };
  return (text.normalize('NFKC').match(/[\p{L}\p{M}\p{N}]+/gu) ?? [])
    .flatMap((word) => word.split(UNSPACED))
    .flatMap((run) => (UNSPACED.test(run) ? pairsOf(run) : spaced(run)))
    .map((word) => word.toLowerCase())
    .filter((word) => word !== '' && !STOP_WORDS.has(word));
}

/** One form for the plurals and tenses of an English word. It need not be a word itself. */
function stemOf(word: string): string {
  const singular = word.replace(/(?<=..)ie[sd]$/, 'y').replace(/(?<=..[^su])s$/, '');
  return singular.replace(/(?<=...)(ing|ed|e)$/, '').replace(/(?<=..)(\p{L})\1$/u, '$1');
}

const KIN = new Map(SYNONYMS.flatMap((group) => group.map((word) => [stemOf(word), stemOf(group[0] ?? word)])));

const termOf = (word: string): string => KIN.get(stemOf(word)) ?? stemOf(word);

function termsOf(text: string): string[] {
  return [...new Set(wordsOf(text).map(termOf))];
}

/** Whether the query is the tool's name, with or without its server. */
export function isNamed({ name }: Tool, query: string): boolean {
  return [name, name.slice(name.indexOf('/') + 1)].some((each) => each.toLowerCase() === query.toLowerCase());
}

/** `unmatched` has the words of the query that no tool found has, which shows a model that the matches are partial. */
export type ToolSearch = (query: string, mayUse: (tool: Tool) => boolean) => { found: Tool[]; unmatched: string[] };

/** Indexes tools once, for any number of searches. Exact names come first, and then the rest by relevance. */
export function indexTools(tools: readonly Tool[]): ToolSearch {
  const index = new MiniSearch({
    fields: ['name', 'description', 'fields'],
    tokenize: termsOf,
    processTerm: (term) => term,
    searchOptions: {
      boost: { name: 3, fields: 0.3 },
      boostDocument: (id) => (tools[id]?.refusal ? WEIGHT_OF_REFUSED : 1),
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

  return (query, mayUse) => {
    const asked = new Set(query.split(/[\s,]+/));
    const spelledOut = ({ name }: Tool): boolean => /[_./]/.test(name) && asked.has(name);
    const named = tools.filter((tool) => (isNamed(tool, query) || spelledOut(tool)) && mayUse(tool));
    const hits = index.search(query, { filter: ({ id }) => mayUse(tools[id] as Tool) });
    const least = (hits[0]?.score ?? 0) * LEAST_SHARE_OF_BEST;
    const relevant = hits.filter(({ score }) => score >= least).map(({ id }) => tools[id] as Tool);
    const matched = new Set(hits.flatMap(({ queryTerms }) => queryTerms));
    const unmatched = wordsOf(query).filter((word) => !matched.has(termOf(word)) && !UNSPACED.test(word));
    return { found: [...new Set([...named, ...relevant])], unmatched };
  };
}
