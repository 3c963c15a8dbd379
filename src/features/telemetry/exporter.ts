import type { Agent } from 'node:http';
import { ROOT_CONTEXT, type SpanContext, SpanKind, SpanStatusCode, TraceFlags, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import {
  AlwaysOnSampler,
  BasicTracerProvider,
  BatchSpanProcessor,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-node';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { proxyHeaders } from '../../core/network/proxies.ts';
import { traceIdOf } from '../../core/run/trace.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import type { SpanPlan } from './spans.ts';

/** Ids derive from the journal, so spans from different processes, before and after a crash, form one trace. */
function contextOf(runId: string, seq?: number): SpanContext {
  const spanId = hashOf(`${runId} ${seq ?? 'root'}`).slice(0, 16);
  return { traceId: traceIdOf(runId), spanId, traceFlags: TraceFlags.SAMPLED };
}

function agentThrough(proxy: URL): (protocol: string) => Agent {
  const options = { keepAlive: true, headers: proxyHeaders(proxy) };
  return (protocol) => new (protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent)(proxy.origin, options);
}

/** Sends spans over OTLP in batches. It registers nothing globally, so a host program's own tracing is untouched. */
export function createExporter(url: string, proxy: URL | undefined, onFailure: (error: unknown) => void) {
  const otlp = new OTLPTraceExporter({ url, httpAgentOptions: proxy && agentThrough(proxy) });
  const reporting: SpanExporter = {
    export: (spans, done) =>
      otlp.export(spans, (result) => {
        if (result.error) onFailure(result.error);
        done(result);
      }),
    shutdown: () => otlp.shutdown(),
  };
  let next = contextOf('');
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'dogged' }).merge(detectResources({ detectors: [envDetector] })),
    // A sampler set in the environment could drop a root span, which is sent last, after its children were sent.
    sampler: new AlwaysOnSampler(),
    idGenerator: { generateTraceId: () => next.traceId, generateSpanId: () => next.spanId },
    spanProcessors: [new BatchSpanProcessor(reporting)],
  });
  const tracer = provider.getTracer('dogged');

  return {
    send({ runId, seq, name, isClient, start, end, attributes, error, linkedRunId }: SpanPlan): void {
      next = contextOf(runId, seq);
      const parent = seq === undefined ? ROOT_CONTEXT : trace.setSpanContext(ROOT_CONTEXT, contextOf(runId));
      const kind = isClient ? SpanKind.CLIENT : SpanKind.INTERNAL;
      const links = linkedRunId ? [{ context: contextOf(linkedRunId) }] : [];
      const span = tracer.startSpan(name, { kind, startTime: new Date(start), attributes, links }, parent);
      if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
      span.end(new Date(end));
    },
    /** Sends what is still queued. */
    close: (): Promise<void> => provider.shutdown().catch(() => {}),
  };
}
