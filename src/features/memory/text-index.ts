import Sqlite from 'better-sqlite3';
import { type Memory, searchedText } from './file.ts';
import { spaced, termsOf } from './words.ts';

/** A match is dropped below this share of the best one's score, unless it shares a rare word with the query. */
const SHARE_OF_BEST = 0.25;
const WEIGHT_OF_UNTELLING = 0.3;

export interface Match {
  memory: Memory;
  score: number;
}

export interface TextIndex {
  add(memory: Memory): void;
  remove(memory: Memory): void;
  /** The memories that have these words in a row. */
  mentioning(phrase: string): Memory[];
  /** The memories that are relevant to a query, in no order, each with a score above 0. */
  search(query: string, admits: (memory: Memory) => boolean): Match[];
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
  // One value crosses from SQLite much faster than thousands of rows.
  const match = db.prepare('select json_group_array(rowid) from words where words match ?').pluck();
  const byRow: (Memory | undefined)[] = [];
  const rows = new Map<Memory, number>();
  const freeRows: number[] = [];

  const rowsHaving = (phrase: string): number[] =>
    JSON.parse(match.get(`"${phrase.replace(/["\0]/g, ' ')}"`) as string);

  /** BM25's weight for a word. SQLite's own falls to nothing once half of the memories have the word. */
  const rarity = (holders: number): number => Math.log(1 + (rows.size - holders + 0.5) / (holders + 0.5));

  function scoreRows(query: string): Float64Array {
    const sums = new Float64Array(byRow.length);
    // Telling terms go first, so that the others only add to a memory that already has a score.
    for (const { phrase, telling } of termsOf(query).sort((a, b) => Number(b.telling) - Number(a.telling))) {
      const holders = rowsHaving(phrase);
      const weight = rarity(holders.length) * (telling ? 1 : WEIGHT_OF_UNTELLING);
      for (const row of holders) if (telling || sums[row]) sums[row] = (sums[row] as number) + weight;
    }
    return sums;
  }

  return {
    add(memory) {
      const row = freeRows.pop() ?? byRow.length;
      insert.run(BigInt(row), spaced(searchedText(memory)));
      byRow[row] = memory;
      rows.set(memory, row);
    },
    remove(memory) {
      const row = rows.get(memory) as number;
      erase.run(BigInt(row));
      byRow[row] = undefined;
      rows.delete(memory);
      freeRows.push(row);
    },
    mentioning: (phrase) => rowsHaving(spaced(phrase)).map((row) => byRow[row] as Memory),
    search(query, admits) {
      const sums = scoreRows(query).map((sum, row) => (sum > 0 && admits(byRow[row] as Memory) ? sum : 0));
      const best = sums.reduce((most, sum) => Math.max(most, sum), 0);
      const least = Math.min(best * SHARE_OF_BEST, rarity(Math.max(3, rows.size / 100)));
      const matches: Match[] = [];
      sums.forEach((sum, row) => {
        const memory = byRow[row] as Memory;
        // A long text shares words with anything.
        if (sum > 0 && sum >= least) matches.push({ memory, score: sum / Math.log2(2 + memory.text.length / 500) });
      });
      return matches;
    },
  };
}
