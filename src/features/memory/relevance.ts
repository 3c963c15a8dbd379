import { head } from '../../core/run/text.ts';
import type { TextIndex } from '../../core/search/text-index.ts';
import { isStopWord, wordsOf } from '../../core/search/words.ts';
import type { Admits, Memory } from './file.ts';

const LONGEST_QUERY = 10_000;
const MOST_WORDS = 300;

/** A match is dropped below this share of the best one's score, unless it shares a rare word with the query. */
const SHARE_OF_BEST = 0.25;
const WEIGHT_OF_LONE_IDEOGRAPH = 0.3;

/** Words that tell tools apart but that any goal may have, so that sharing one says little about a memory. */
const COMMON_IN_GOALS = new Set(
  `after again all always anything before done each last may more most never new next no not now off once only other out
  over own same something thing things through today under until up us who add ask change check create draft find fix get give
  go help know let list look make prepare put read run say see show start summarise summarize take task tell think try
  update work write 现在 今天 作成 確認`.split(/\s+/),
);

export interface Match {
  memory: Memory;
  score: number;
}

/** Whether sharing a word can make a memory relevant. A short number could be anything. */
function isTelling(word: string): boolean {
  return word.length > 1 && !isStopWord(word) && !COMMON_IN_GOALS.has(word) && !/^\d\d$/.test(word);
}

function scoresFor(index: TextIndex<Memory>, query: string): Map<Memory, number> {
  const words = wordsOf(head(query, LONGEST_QUERY));
  const scores = new Map<Memory, number>();
  // If the query has no distinctive word, all its words are used.
  const sought = words.some(isTelling) ? words.filter(isTelling) : words;
  for (const word of sought.slice(0, MOST_WORDS)) {
    const holders = index.having(word);
    const weight = index.rarity(holders.length);
    for (const memory of holders) scores.set(memory, (scores.get(memory) ?? 0) + weight);
  }
  // A lone ideograph is often a whole word in Japanese, so it helps to rank the memories that are already found.
  for (const ideograph of words.filter((word) => /^\p{sc=Han}$/u.test(word) && !sought.includes(word))) {
    const holders = index.having(ideograph);
    const weight = index.rarity(holders.length) * WEIGHT_OF_LONE_IDEOGRAPH;
    for (const memory of holders) if (scores.has(memory)) scores.set(memory, (scores.get(memory) ?? 0) + weight);
  }
  return scores;
}

/** The memories that are relevant to a query by their words, in no order, each with a score above 0. */
export function relevantTo(index: TextIndex<Memory>, query: string, admits: Admits): Match[] {
  const scored = [...scoresFor(index, query)].filter(([memory]) => admits(memory));
  const best = scored.reduce((most, [, score]) => Math.max(most, score), 0);
  const least = Math.min(best * SHARE_OF_BEST, index.rarity(Math.max(3, index.size() / 100)));
  const relevant = scored.filter(([, score]) => score >= least);
  // A long text shares words with anything.
  return relevant.map(([memory, score]) => ({ memory, score: score / Math.log2(2 + memory.text.length / 500) }));
}
