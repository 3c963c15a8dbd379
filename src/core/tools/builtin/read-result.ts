import { z } from 'zod';
import type { Store } from '../../journal/index.ts';
import { notFound } from '../../run/problem.ts';
import { SHOWN_LENGTH } from '../../run/results.ts';
import { count, head } from '../../run/text.ts';
import { builtIn, type Tool } from '../tool.ts';

const MOST_HITS = 100;
const AROUND_HIT = 150;

/** All the data of a call's result, however it was cut. */
export async function wholeResult({ events, attachments }: Store, runId: string, callId: string): Promise<string> {
  const [event] = await events.page(runId, {
    types: ['tool.finished', 'tool.resolved'],
    callId,
    newestFirst: true,
    limit: 1,
  });
  if (!event) throw notFound('finished call', callId, 'Use the callId given where the result was cut.');
  const { whole, text = '' } = event.data;
  return whole ? (await attachments.get(runId, whole)).toString() : text;
}

function hits(text: string, words: string, from: number): string[] {
  const found: string[] = [];
  for (let at = text.indexOf(words, from); at !== -1 && found.length < MOST_HITS; ) {
    const end = at + words.length + AROUND_HIT;
    found.push(`At ${at}: ${text.slice(Math.max(at - AROUND_HIT, 0), end)}`);
    at = text.indexOf(words, end);
  }
  return found;
}

export function readResult(store: Store): Tool {
  return builtIn({
    name: 'read_result',
    description:
      'Read or search the rest of an earlier result that was shown cut. It is cheaper and safer than making the call again. For a file, use read_file with an offset.',
    input: z.strictObject({
      callId: z.string().min(1).max(200),
      offset: z.int().min(0).default(0).describe('In characters.'),
      limit: z.int().positive().optional().describe(`In characters; ${SHOWN_LENGTH} at most.`),
      find: z.string().min(1).max(200).optional().describe('Show only the places where this exact text occurs.'),
    }),
    effect: 'read',
    local: true,
    async run({ callId, offset, limit = SHOWN_LENGTH, find }, { runId }) {
      const text = await wholeResult(store, runId, callId);
      if (find) {
        const found = hits(text, find, offset);
        const extent = found.length < MOST_HITS ? 'That is all.' : 'There may be more after the last.';
        return { summary: `${count(found.length, 'place')}. ${extent}`, data: found.join('\n\n') };
      }
      const part = head(text.slice(offset), Math.min(limit, SHOWN_LENGTH));
      const end = Math.min(offset + part.length, text.length);
      const next = end < text.length ? `Read on with offset ${end}.` : 'That is the end.';
      return { summary: `Characters ${Math.min(offset, end)} to ${end} of ${text.length}. ${next}`, data: part };
    },
  });
}
