import { head, pairsIn } from '../../core/run/text.ts';

const LONGEST_QUERY = 10_000;
const MOST_TERMS = 300;

/** Scripts with no spaces between words, or with endings joined on. Each character is indexed by itself. */
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;

/** Each match is a run of one sort: ideographs and Hangul, other unspaced scripts, or an ordinary word. */
const RUNS = new RegExp(
  `(?<paired>[\\p{sc=Han}\\p{sc=Hangul}]+)|(?<unspaced>(?:(?![\\p{sc=Han}\\p{sc=Hangul}])${UNSPACED.source})+)|(?:(?!${UNSPACED.source})[\\p{L}\\p{N}\\p{M}])+`,
  'gu',
);

/** Words that any goal may have, so that sharing one says little about a memory. */
const COMMON = new Set(
  `a about after again all also am an and any are as at be because been before being both but by can could did do does
  don done each for from had has have he her here him his how i if in into is it its just ll may me more most much must
  my no not now of off on once one only or other our out over own please re same she should so some such than that the
  their them then there these they this those through to too under until up us ve very was we were what when where which
  while who whom why will with would you your always never new next last today something anything thing things
  add ask change check create draft find fix get give go help know let list look make need prepare put read run say see
  show start summarise summarize take task tell think try update use want work write
  一个 一下 一份 一些 一篇 我们 你们 他们 帮我 给我 请帮 请你 请问 我的 你的 这个 那个 这些 那些 什么 怎么 如何 为什 可以 需要
  应该 没有 不要 不是 就是 还是 但是 然后 因为 所以 如果 已经 现在 今天 关于 进行 使用 时候 写一 我写 的是 作成 確認`.split(
    /\s+/,
  ),
);

export interface Term {
  /** As the index spells it: one token, or several in a row. */
  phrase: string;
  /** Whether sharing it can make a memory relevant. */
  telling: boolean;
}

const segmenter = new Intl.Segmenter('ja', { granularity: 'word' });

/** Text as the index takes it. */
export function spaced(text: string): string {
  return text.normalize('NFKC').replace(UNSPACED, ' $& ');
}

function wordsIn(text: string): string[] {
  return [...text.matchAll(RUNS)].flatMap(({ 0: run, groups }) => {
    if (groups?.paired) return pairsIn(run);
    return groups?.unspaced ? Array.from(segmenter.segment(run), ({ segment }) => segment) : run;
  });
}

/** Hiragana is mostly grammar, and a short number could be anything. */
function isTelling(word: string): boolean {
  return word.length > 1 && !COMMON.has(word) && !/^(\p{sc=Hiragana}+|\d\d)$/u.test(word);
}

/** What to look for, given a goal or a query. Where no word of it is telling, they all have to serve. */
export function termsOf(query: string): Term[] {
  const words = [...new Set(wordsIn(head(query, LONGEST_QUERY).normalize('NFKC').toLowerCase()))];
  const hasTelling = words.some(isTelling);
  // A lone ideograph is often a whole word in Japanese, so it helps to rank.
  const kept = hasTelling ? words.filter((word) => isTelling(word) || /^\p{sc=Han}$/u.test(word)) : words;
  return kept.slice(0, MOST_TERMS).map((word) => ({ phrase: spaced(word), telling: !hasTelling || isTelling(word) }));
}
