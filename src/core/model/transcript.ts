import { type Exchange, shownResult, textOf } from '../run/conversation.ts';
import { stringifyJson } from '../run/json.ts';
import { renderResult } from '../run/results.ts';
import { clip } from '../run/text.ts';

const SHORTEST_PIECE = 200;

/** The longest that each piece may be for all of them to fit: short ones stay whole, long ones share the rest. */
function fairLength(lengths: number[], budget: number): number {
  let left = budget;
  for (const [index, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = left / (lengths.length - index);
    if (length > share) return Math.max(Math.floor(share), SHORTEST_PIECE);
    left -= length;
  }
  return Infinity;
}

/** Pieces of text in at most `budget` characters. A long one is cut short, and does not crowd out the others. */
export function fitted(pieces: string[], budget: number): string {
  const length = fairLength(
    pieces.map((piece) => piece.length + 1),
    budget,
  );
  return pieces
    .map((piece) => clip(piece, length - 1))
    .join('\n')
    .slice(-budget);
}

/** Turns as plain text of at most `budget` characters, for a model that reads them from outside. */
export function transcriptOf(exchanges: Exchange[], budget: number): string {
  const pieces = exchanges.flatMap(({ turn, notes, reply, calls }) => [
    ...notes.map((note) => note.text),
    `## Turn ${turn}\n${textOf(reply)}`,
    ...calls.flatMap((call) => {
      const result = shownResult(call);
      return [
        `Call ${call.id}: ${call.tool} ${stringifyJson(call.input)}`,
        ...(result ? [`Result: ${renderResult(result)}`] : []),
      ];
    }),
  ]);
  return fitted(pieces, budget);
}
