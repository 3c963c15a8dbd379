import Sqlite from 'better-sqlite3';
import { type Memory, searchedText } from './file.ts';
import { spaced, termsOf } from './words.ts';

/** A match is dropped below this share of the best one's score, unless it shares a rare word with the query. */
const SHARE_OF_BEST = 0.25;
const WEIGHT_OF_UNTELLING = 0.3;

export interface TextIndex {
  add(memory: Memory): void;
  remove(memory: Memory): void;
  /** The memories that have these words in a row. */
  mentioning(phrase: string): Memory[];
  /** The memories that are relevant to a query, each with a score above 0. */
  search(query: string, admits: (memory: Memory) => boolean): Map<Memory, number>;
}

/** A full-text index in this process's memory, whichever database holds the store. It stems English and ignores accents. */
export function createTextIndex(): TextIndex {
  const db = new Sqlite(':memory:');
  db.exec(`create virtual table words using fts5(
    text, content = '', contentless_delete = 1,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
  )`);
  const insert = db.prepare('insert into words (rowid, text) values (?, ?)');
  const erase = db.prepare('delete from words where rowid = ?');
  const match = db.prepare<[string], number>('select rowid from words where words match ?').pluck();
  const byRow = new Map<number, Memory>();
  const rows = new Map<Memory, number>();
  let lastRow = 0;

  const having = (phrase: string): Memory[] =>
    match.all(`"${phrase.replace(/["\0]/g, ' ')}"`).map((row) => byRow.get(row) as Memory);

  /** BM25's weight for a word. SQLite's own falls to nothing once half of the memories have the word. */
  const rarity = (holders: number): number => Math.log(1 + (rows.size - holders + 0.5) / (holders + 0.5));

  return {
    add(memory) {
      insert.run(BigInt(++lastRow), spaced(searchedText(memory)));
      byRow.set(lastRow, memory);
      rows.set(memory, lastRow);
    },
    remove(memory) {
      const row = rows.get(memory) as number;
      erase.run(BigInt(row));
      byRow.delete(row);
      rows.delete(memory);
    },
    mentioning: (phrase) => having(spaced(phrase)),
    search(query, admits) {
      const sums = new Map<Memory, number>();
      // Telling terms go first, so that the others only add to a memory that is already there.
      for (const { phrase, telling } of termsOf(query).sort((a, b) => Number(b.telling) - Number(a.telling))) {
        const holders = having(phrase);
        const weight = rarity(holders.length) * (telling ? 1 : WEIGHT_OF_UNTELLING);
        for (const memory of holders) {
          const sum = sums.get(memory);
          if (sum !== undefined || (telling && admits(memory))) sums.set(memory, (sum ?? 0) + weight);
        }
      }
      const best = [...sums.values()].reduce((most, sum) => Math.max(most, sum), 0);
      const least = Math.min(best * SHARE_OF_BEST, rarity(Math.max(3, rows.size / 100)));
      for (const [memory, sum] of sums) {
        // A long text shares words with anything.
        if (sum >= least) sums.set(memory, sum / Math.log2(2 + memory.text.length / 500));
        else sums.delete(memory);
      }
      return sums;
    },
  };
}
