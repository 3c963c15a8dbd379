import type { Core } from '../../core/core.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { proxiesOf } from '../../core/network/proxies.ts';
import { isUnlisted } from '../../core/run/isolation.ts';
import { Problem } from '../../core/run/problem.ts';
import { endsSpan, spanOf } from './spans.ts';

/** The traces endpoint from the standard OTEL variables, or undefined if tracing is off. */
function tracesUrl(env: NodeJS.ProcessEnv): string | undefined {
  const exporters = (env.OTEL_TRACES_EXPORTER || 'otlp').split(',').map((name) => name.trim());
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === 'true' || !exporters.includes('otlp')) return undefined;
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim().replace(/\/$/, '');
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || (base && `${base}/v1/traces`);
  if (!url || /^https?:$/.test(URL.parse(url)?.protocol ?? '')) return url || undefined;
  throw new Problem('bad_endpoint', 'The OTEL_EXPORTER_OTLP endpoint must be an http:// or https:// address.');
}

/** Spans are made from the journal, by the reactor, so tracing adds no wait to a turn. */
export async function traceRuns({ env, store, log, say, onClose }: Core): Promise<Reaction[]> {
  const url = tracesUrl(env);
  if (!url) return [];
  if ((env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL) === 'grpc') {
    say("Traces are sent as OTLP over HTTP, not gRPC: the endpoint must be the collector's HTTP port, usually 4318.");
  }
  const { createExporter } = await import('./exporter.ts');
  const exporter = createExporter(url, proxiesOf(env)(new URL(url)), (error) =>
    log.warn({ err: error }, 'Spans could not be sent, and were dropped.'),
  );
  onClose(exporter.close);
  return [
    {
      name: 'export a span',
      wants: (event, { setup }) => !isUnlisted(setup) && endsSpan(event),
      react: async (event, run) => exporter.send(await spanOf(store, run, event)),
    },
  ];
}
