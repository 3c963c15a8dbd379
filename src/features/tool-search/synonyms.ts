import { isStopWord, stemOf } from '../../core/search/words.ts';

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

const HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;

/** Parts the words of names in camel case: `getOrder` gives `get Order`. */
export const partHumps = (text: string): string => text.replace(HUMP, ' ');

/** Whether a word can tell one tool from another. */
export const isTelling = (word: string): boolean => !isStopWord(word) && word !== 'tool';

const KIN = new Map(SYNONYMS.flatMap((group) => group.map((word) => [stemOf(word), stemOf(group[0] ?? word)])));

/** The one form of a word, its inflections and its synonyms. */
export const termOf = (word: string): string => KIN.get(stemOf(word)) ?? stemOf(word);

const VERB_TERMS = new Set(COMMON_VERBS.flat().map(termOf));

/** Whether a term says what a tool is about. A common verb says only what it does with that. */
export const isTopical = (term: string): boolean => !VERB_TERMS.has(term);
