import SearchableMap from 'minisearch/SearchableMap';
import { isUnspaced, pairsIn, stemOf, tokensOf } from './words.ts';

/** The weight of an inexact match: a prefix match, or one at an edit distance of 1. */
const WEIGHT_OF_PREFIX = 0.35;
const WEIGHT_OF_TYPO = 0.4;

export type TextIndex<Item> = ReturnType<typeof createTextIndex<Item>>;

/**
 * A full-text index in this process's memory, for tools and for memories. An item's text must not change while it is
 * in the index. `termOf` gives the form under which a word is filed, or nothing for a word to leave out.
 */
export function createTextIndex<Item>(
  textOf: (item: Item) => string,
  termOf: (word: string) => string | undefined = stemOf,
) {
  const holders = new SearchableMap<Set<Item>>();
  const lengths = new Map<Item, number>();
  let totalLength = 0;

  const termsOf = (tokens: string[]): Set<string> => new Set(tokens.flatMap((token) => termOf(token) ?? []));

  /** BM25's weight for a term that this many items have. */
  const rarity = (amount: number): number => Math.log(1 + (lengths.size - amount + 0.5) / (amount + 0.5));

  /** BM25+'s weight for a term that an item has once. A short text is more about each of its terms than a long one. */
  function brevity(item: Item): number {
    const relativeLength = ((lengths.get(item) ?? 0) * lengths.size) / totalLength;
    return 0.5 + 2.2 / (1 + 1.2 * (0.3 + 0.7 * relativeLength));
  }

  /** The terms that may stand for this one, each with its weight. Short terms and numbers must be exact. */
  function variantsOf(term: string): Map<string, number> {
    const misspelt = term.length > 5 && !/\d/.test(term) ? [...holders.fuzzyGet(term, 1).keys()] : [];
    const longer = term.length > 3 ? [...holders.atPrefix(term).keys()] : [];
    const variants = new Map(misspelt.map((variant) => [variant, WEIGHT_OF_TYPO]));
    for (const variant of longer) variants.set(variant, WEIGHT_OF_PREFIX);
    return variants.set(term, 1);
  }

  return {
    rarity,
    size: (): number => lengths.size,
    add(item: Item): void {
      const terms = termsOf(tokensOf(textOf(item)));
      for (const term of terms) holders.fetch(term, () => new Set()).add(item);
      lengths.set(item, terms.size);
      totalLength += terms.size;
    },
    remove(item: Item): void {
      for (const term of termsOf(tokensOf(textOf(item)))) {
        holders.get(term)?.delete(item);
        if (holders.get(term)?.size === 0) holders.delete(term);
      }
      totalLength -= lengths.get(item) ?? 0;
      lengths.delete(item);
    },
    /** The items that have all the words of a text, in any order. */
    having(text: string): Item[] {
      const [first = [], ...others] = [...termsOf(tokensOf(text))].map((term) => holders.get(term) ?? new Set<Item>());
      return [...first].filter((item) => others.every((other) => other.has(item)));
    },
    /** The items that have a word or one much like it, each with its score by BM25+. An item may come more than once. */
    *resembling(word: string): Generator<[item: Item, score: number]> {
      for (const term of termsOf(isUnspaced(word) ? pairsIn(word) : [word])) {
        for (const [variant, weight] of variantsOf(term)) {
          const items = holders.get(variant) ?? new Set();
          for (const item of items) yield [item, weight * rarity(items.size) * brevity(item)];
        }
      }
    },
  };
}
