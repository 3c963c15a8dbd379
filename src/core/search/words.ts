import { stemmer } from 'stemmer';

/** Scripts with no spaces between words, or with endings joined on. */
const PAIRED = '\\p{sc=Han}\\p{sc=Hangul}';
const SEGMENTED = '\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}';
const UNSPACED = new RegExp(`[${PAIRED}${SEGMENTED}]`, 'u');

/** Each match is a run of one sort: ideographs and Hangul, another unspaced script, or an ordinary word. */
const RUNS = new RegExp(
  `(?<paired>[${PAIRED}]+)|(?<segmented>[${SEGMENTED}]+)|(?:(?!${UNSPACED.source})[\\p{L}\\p{N}\\p{M}])+`,
  'gu',
);

const STOP_WORDS = new Set(
  `a about also am an and any are as at be because been being both but by can could did do does don for from had has have
  he her here him his how i if in into is it its just ll me much must my need of on one or our please re she should so
  some such than that the their them then there these they this those to too use ve very want was we were what when
  where which while whom why will with would you your
  一个 一下 一份 一些 一篇 我们 你们 他们 帮我 给我 请帮 请你 请问 我的 你的 这个 那个 这些 那些 什么 怎么 如何 为什 可以 需要
  应该 没有 不要 不是 就是 还是 但是 然后 因为 所以 如果 已经 关于 进行 使用 时候 写一 我写 的是`.split(/\s+/),
);

/** A longer run of letters is an id or encoded data, and has no ending to take off. */
const LONGEST_STEMMED = 64;

const segmenter = new Intl.Segmenter('ja', { granularity: 'word' });

export const isUnspaced = (word: string): boolean => UNSPACED.test(word);

/** A word in hiragana alone is mostly grammar. */
export const isStopWord = (word: string): boolean => STOP_WORDS.has(word) || /^\p{sc=Hiragana}+$/u.test(word);

const runsIn = (text: string): RegExpExecArray[] => [...text.normalize('NFKC').toLowerCase().matchAll(RUNS)];

/** Character bigrams, which make scripts without spaces searchable with no dictionary. */
export function pairsIn(run: string): string[] {
  const characters = Array.from(run);
  return characters.length === 1 ? characters : characters.slice(1).map((next, at) => characters[at] + next);
}

/** The words of a query, each once and in lower case. */
export function wordsOf(query: string): string[] {
  const words = runsIn(query).flatMap(({ 0: run, groups }) => {
    if (groups?.paired) return pairsIn(run);
    return groups?.segmented ? Array.from(segmenter.segment(run), ({ segment }) => segment) : run;
  });
  return [...new Set(words)];
}

/** What a text is indexed by: its ordinary words, and each character and pair of an unspaced script. */
export function tokensOf(text: string): string[] {
  return runsIn(text).flatMap(([run]) => (isUnspaced(run) ? [...Array.from(run), ...pairsIn(run)] : run));
}

/** One form for a word with or without accents, and for its English endings. It need not be a word itself. */
export function stemOf(word: string): string {
  if (isUnspaced(word) || word.length > LONGEST_STEMMED) return word;
  return stemmer(word.normalize('NFD').replace(/(?<=[a-z])\p{M}+/gu, ''));
}
