import { hasEnded } from '../domain/run.ts';
import { LOGGED, type LoggedEvent, renderLog } from '../domain/run-log.ts';
import type { EventReader } from '../store/events.ts';
import type { Reaction } from '../store/outbox.ts';
import { writeLog } from '../workspace/logs.ts';
import { withRunFiles } from './restore.ts';
import type { Services } from './services.ts';

const FIRST_EVENTS = 300;
const LAST_EVENTS = 300;

/** A long run's middle is never read, so its log costs no more than that of a run of 200 turns. */
async function stretchesOf(events: EventReader, runId: string): Promise<LoggedEvent[][]> {
  const types = [...LOGGED];
  const first = await events.page(runId, { types, limit: FIRST_EVENTS });
  if (first.length < FIRST_EVENTS) return [first];
  const last = await events.page(runId, { types, after: first.at(-1)?.seq, limit: LAST_EVENTS, newestFirst: true });
  return last.length < LAST_EVENTS ? [[...first, ...last.reverse()]] : [first, last.reverse()];
}

/** Writes logs/AGENT/RUN.md whenever a run comes to rest. */
export function keepLogs(services: Services): Reaction {
  const { store, workspaces, log } = services;
  return {
    name: 'write the log',
    wants({ type, data }, { setup }) {
      const atRest = type === 'run.status' && (hasEnded(data.status) || data.status === 'paused');
      return !setup.trial && (atRest || type === 'files.restored');
    },
    react: (_, { id, setup }) =>
      withRunFiles(services, id, async () => {
        const run = await store.runs.find(id);
        if (!run) return;
        const text = renderLog(run, await stretchesOf(store.events, id));
        // A folder that cannot be written stays so, and the journal has all that the log would.
        await workspaces
          .of(setup)
          .then((workspace) => writeLog(workspace, run.agent, id, text))
          .catch((error) => log.warn({ runId: id, err: error }, "The run's log could not be written."));
      }),
  };
}
