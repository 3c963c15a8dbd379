import { join } from 'node:path';
import type { Store } from '../../core/journal/index.ts';
import { OWNER } from '../../core/run/actor.ts';
import { ifProblem } from '../../core/run/problem.ts';
import { readPinnedDocument } from '../../core/workspace/documents.ts';
import { isWithin } from '../../core/workspace/paths.ts';
import { audienceOf, EVERYONE, NOBODY } from './audience.ts';
import { ARCHIVE_FOLDER, type Memory, parseMemory, withAudience } from './file.ts';

/** The audience for a memory whose source run is unknown: its user's runs that have no metadata. */
const ownRunsOf = ({ front }: Memory): string => audienceOf({ user: front.user ?? OWNER.user, metadata: {} });

/** Returns a function that infers the audience of a run's memory that names none, as those of 0.1.0 do. */
export function audienceTracer({ runs, events }: Store, root: string): (memory: Memory) => Promise<Memory> {
  async function fromRun(memory: Memory): Promise<string> {
    const { audience, source, rating } = memory.front;
    if (audience || !source?.startsWith('run_')) return audience ?? EVERYONE;
    const run = await runs.find(source);
    if (!run) return ownRunsOf(memory);
    if (rating) return audienceOf(run);
    // Until the run's first reflection, only `remember` could have written it.
    for await (const { at, data } of events.scan(source, { types: ['model.consulted'] })) {
      if (data.purpose === 'memory' && at <= memory.createdAt) return audienceOf(run);
    }
    return EVERYONE;
  }

  async function original(id: string): Promise<Memory | undefined> {
    const folder = join(root, ARCHIVE_FOLDER, 'summarised');
    const file = join(folder, `${id}.md`);
    const source = isWithin(folder, file) && (await readPinnedDocument(file, id));
    return source ? parseMemory(id, source, new Date()) : undefined;
  }

  async function fromOriginals(summary: Memory, ids: string[]): Promise<string> {
    const audiences = new Set<string>();
    for (const id of ids) {
      const memory = id === summary.id ? summary : await original(id).catch(ifProblem);
      audiences.add(memory ? await fromRun(memory) : ownRunsOf(summary));
    }
    const [narrowest = EVERYONE, other] = [...audiences].filter((audience) => audience !== EVERYONE);
    return other ? NOBODY : narrowest;
  }

  return async (memory) => {
    const { audience, source, summarises } = memory.front;
    if (audience || !source?.startsWith('run_')) return memory;
    return withAudience(memory, await (summarises ? fromOriginals(memory, summarises) : fromRun(memory)));
  };
}
