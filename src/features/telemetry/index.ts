import type { Logger } from 'pino';
import type { Core } from '../../core/core.ts';
import type { Feature } from '../../core/feature.ts';
import type { RunEvent } from '../../core/run/events.ts';
import { forbidden } from '../../core/run/problem.ts';
import { hasEnded } from '../../core/run/run.ts';
import type { Metrics } from './metrics.ts';
import { type Observed, observeRuns } from './observe.ts';
import { traceRuns } from './tracing.ts';

function logEvent(log: Logger, { type, data }: RunEvent, { id: runId, agent }: Observed): void {
  if (type === 'run.created') log.info({ runId, agent }, 'A run was created.');
  if (type === 'alert.raised') log.warn({ runId, agent, code: data.code }, 'A run raised an alert.');
  if (type === 'run.status' && (hasEnded(data.status) || data.status === 'paused')) {
    const { status, reason, result, error } = data;
    log.info({ runId, agent, status, reason, outcome: result?.outcome, code: error?.code }, 'A run has stopped.');
  }
}

/** Logs and counts the events of all processes' runs. Returns a function that renders the metrics. */
function watchRuns({ store, log, onClose }: Core): () => Promise<string> {
  let loading: Promise<Metrics> | undefined;
  const metrics = (): Promise<Metrics> =>
    (loading ??= import('./metrics.ts').then(({ createMetrics }) => createMetrics(store.db)));
  const observation = observeRuns(store, log, async (event, run) => {
    logEvent(log, event, run);
    (await metrics()).count(event, run);
  });
  onClose(observation.stop);
  return async () => {
    await observation.caughtUp();
    return (await metrics()).render();
  };
}

export const telemetry = {
  setup: async (core) => ({
    reactions: await traceRuns(core),
    routes(app, callerOf) {
      const renderMetrics = watchRuns(core);
      app.get('/metrics', async (request, reply) => {
        if (callerOf(request).scopes !== null) {
          throw forbidden('The metrics cover every scope, so they need a token that does.');
        }
        const text = await renderMetrics();
        return reply.type('text/plain; version=0.0.4; charset=utf-8').send(text);
      });
    },
  }),
} satisfies Feature;
