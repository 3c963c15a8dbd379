import { pairsIn } from '../run/text.ts';

const STOP_WORDS = new Set(
  `a about an and any are as at be by can did do for from how i if in into is it its me my need of on one or our please
  some that the their this to tool use want we what when which with you your`.split(/\s+/),
);

/** Verbs that tools of every kind have, each with the words that authors use in its place. */
const COMMON_VERBS = [
  ['create', 'add', 'new', 'make', 'save', 'generate'],
  ['delete', 'remove'],
  ['update', 'edit', 'change', 'modify', 'set'],
  ['get', 'read', 'show', 'view'],
  ['search', 'find', 'lookup'],
  ['cancel', 'stop', 'abort'],
  ['list'],
  ['send'],
  ['take'],
];

const SYNONYMS = [
  ...COMMON_VERBS,
  ['email', 'mail'],
  ['sleep', 'wait'],
  ['eval', 'evaluate', 'evaluation'],
  ['spend', 'spent', 'cost'],
  ['delegate', 'subagent', 'sub'],
];

export const UNSPACED = /([\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}]+)/u;

const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

const runsIn = (text: string): string[] => text.normalize('NFKC').match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

const telling = (words: string[]): string[] =>
  words.map((word) => word.toLowerCase()).filter((word) => word !== '' && !STOP_WORDS.has(word));

/** The words of a name in any style, as a person would read them. */
export function partsOf(name: string): string[] {
  return telling(runsIn(name).flatMap((run) => run.split(HUMP)));
}

/** The words that a sentence or a name is searched by. `GitHub` gives git, hub and github. */
export function wordsOf(text: string): string[] {
  const runs = runsIn(text).flatMap((run) => run.split(UNSPACED));
  return telling(runs.flatMap((run) => (UNSPACED.test(run) ? pairsIn(run) : [...new Set([...run.split(HUMP), run])])));
}

/** One form for the plurals and tenses of an English word. It need not be a word itself. */
function stemOf(word: string): string {
  const singular = word.replace(/(?<=..)ie[sd]$/, 'y').replace(/(?<=..[^su])s$/, '');
  return singular.replace(/(?<=...)(ing|ed|e)$/, '').replace(/(?<=..)(\p{L})\1$/u, '$1');
}

const KIN = new Map(SYNONYMS.flatMap((group) => group.map((word) => [stemOf(word), stemOf(group[0] ?? word)])));

/** The one form of a word, its inflections and its synonyms. */
export const termOf = (word: string): string => KIN.get(stemOf(word)) ?? stemOf(word);

export function termsOf(text: string): string[] {
  return [...new Set(wordsOf(text).map(termOf))];
}

const VERB_TERMS = new Set(COMMON_VERBS.flat().map(termOf));

/** Whether a term says what a tool is about. A common verb says only what it does with that. */
export const isTopical = (term: string): boolean => !VERB_TERMS.has(term);
