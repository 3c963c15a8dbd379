import type { Logger } from 'pino';
import type { RunEvent } from '../../domain/events.ts';
import { Problem } from '../../domain/problem.ts';
import { hasEnded } from '../../domain/run.ts';
import { proxiesOf } from '../../network/proxies.ts';
import type { Metrics } from '../../telemetry/metrics.ts';
import { type Observed, observeRuns } from '../../telemetry/observe.ts';
import { endsSpan, spanOf } from '../../telemetry/spans.ts';
import type { Foundations } from '../wiring.ts';

/** Where the standard variables say to send traces. Without an endpoint among them, that is nowhere. */
function tracesUrl(env: NodeJS.ProcessEnv): string | undefined {
  const exporters = (env.OTEL_TRACES_EXPORTER || 'otlp').split(',').map((name) => name.trim());
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true' || !exporters.includes('otlp')) return undefined;
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim().replace(/\/$/, '');
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || (base && `${base}/v1/traces`);
  if (!url || /^https?:$/.test(URL.parse(url)?.protocol ?? '')) return url || undefined;
  throw new Problem('bad_endpoint', 'The OTEL_EXPORTER_OTLP endpoint must be an http:// or https:// address.');
}

/** Spans are made from the journal, by the reactor, so tracing adds no wait to a turn. */
export async function wireTracing({ env, store, log, say, onClose }: Foundations): Promise<void> {
  const url = tracesUrl(env);
  if (!url) return;
  if ((env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL) === 'grpc') {
    say("Traces are sent as OTLP over HTTP, not gRPC: the endpoint must be the collector's HTTP port, usually 4318.");
  }
  const { createExporter } = await import('../../telemetry/exporter.ts');
  const exporter = createExporter(url, proxiesOf(env)(new URL(url)), (error) =>
    log.warn({ err: error }, 'Spans could not be sent, and were dropped.'),
  );
  onClose(exporter.close);
  store.outbox.reactions.push({
    name: 'export a span',
    wants: (event, { setup }) => !setup.trial && endsSpan(event),
    react: async (event, run) => exporter.send(await spanOf(store, run, event)),
  });
}

function logEvent(log: Logger, { type, data }: RunEvent, { id: runId, agent }: Observed): void {
  if (type === 'run.created') log.info({ runId, agent }, 'A run was created.');
  if (type === 'alert.raised') log.warn({ runId, agent, code: data.code }, 'A run raised an alert.');
  if (type === 'run.status' && (hasEnded(data.status) || data.status === 'paused')) {
    const { status, reason, result, error } = data;
    log.info({ runId, agent, status, reason, outcome: result?.outcome, code: error?.code }, 'A run has stopped.');
  }
}

/** Logs and counts what runs do, in every process's name, and returns the way to render the metrics. */
export function watchRuns({ store, log, onClose }: Foundations): () => Promise<string> {
  let loading: Promise<Metrics> | undefined;
  const metrics = (): Promise<Metrics> =>
    (loading ??= import('../../telemetry/metrics.ts').then(({ createMetrics }) => createMetrics(store.db)));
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
