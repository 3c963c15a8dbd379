import type { Attributes } from '@opentelemetry/api';
import type { Store } from '../../core/journal/index.ts';
import type { DataOf, RunEvent } from '../../core/run/events.ts';
import { hasEnded, type RunSetup } from '../../core/run/run.ts';
import { promptTokens, type Usage } from '../../core/run/usage.ts';

/** A finished span. It holds names, counts and codes, and never a goal, a prompt, an input or a result. */
export interface SpanPlan {
  runId: string;
  /** The event that ends it, or none for the root of the run's trace. */
  seq: number | undefined;
  name: string;
  isClient?: boolean;
  start: number;
  end: number;
  attributes: Attributes;
  /** The code of what went wrong. */
  error?: string;
  /** The run whose trace this one's is linked to. */
  linkedRunId?: string | null;
}

type Traced = { id: string; setup: RunSetup };
type SpanDetails = Omit<SpanPlan, 'runId' | 'seq' | 'end'> & Partial<Pick<SpanPlan, 'seq'>>;
export type PaidEvent = Extract<RunEvent, { data: { usage: Usage; model: string } }>;

export function isPaid(event: RunEvent): event is PaidEvent {
  return 'usage' in event.data && 'model' in event.data;
}

/** A call that matched no tool has a name that the model made up, and each such name would be a new metric series. */
export function toolNameOf({ tool, code = '' }: DataOf<'tool.finished'>): string {
  return ['unknown_tool', 'not_run', 'cut_off', 'server_down'].includes(code) ? 'none' : tool;
}

export function endsSpan(event: RunEvent): boolean {
  if (event.type === 'run.status') return hasEnded(event.data.status);
  return isPaid(event) || event.type === 'tool.finished' || event.type === 'approval.decided';
}

function usageAttributes(usage: Usage): Attributes {
  return {
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.usage.input_tokens': promptTokens(usage),
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cacheReadTokens,
    'gen_ai.usage.cache_creation.input_tokens': usage.cacheWriteTokens,
    'dogged.usage.usd': usage.usd,
  };
}

function modelSpan({ type, at, data }: PaidEvent): SpanDetails {
  return {
    name: `chat ${data.model}`,
    isClient: true,
    start: Date.parse(at) - data.usage.ms,
    error: type === 'model.retrying' || type === 'model.discarded' ? type : undefined,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': data.model,
      'gen_ai.response.finish_reasons': type === 'model.replied' ? [data.stopReason] : undefined,
      ...usageAttributes(data.usage),
      'dogged.event': type,
      'dogged.turn': 'turn' in data ? data.turn : undefined,
    },
  };
}

function toolSpan({ at, data }: RunEvent<'tool.finished'>): SpanDetails {
  const tool = toolNameOf(data);
  return {
    name: `execute_tool ${tool}`,
    start: Date.parse(at) - data.ms,
    error: data.status === 'ok' ? undefined : (data.code ?? data.status),
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': tool,
      'gen_ai.tool.call.id': data.callId,
      'gen_ai.tool.type': 'function',
    },
  };
}

async function approvalSpan({ approvals }: Store, { at, data }: RunEvent<'approval.decided'>): Promise<SpanDetails> {
  return {
    name: `approval ${data.tool}`,
    start: Date.parse((await approvals.find(data.id))?.createdAt ?? at),
    attributes: { 'gen_ai.tool.call.id': data.callId, 'dogged.approval.decision': data.decision },
  };
}

/** A run's first ending closes the root span. Each later resumption is a child span of the root. */
async function agentSpan(
  store: Store,
  { id, setup }: Traced,
  { seq, at, data }: RunEvent<'run.status'>,
): Promise<SpanDetails> {
  const run = await store.runs.find(id);
  let resumed: RunEvent | undefined;
  let wasEnded = false;
  for await (const earlier of store.events.scan(id, { types: ['run.status'], through: seq - 1 })) {
    if (wasEnded) resumed = earlier;
    wasEnded = hasEnded(earlier.data.status);
  }
  return {
    name: `invoke_agent ${setup.agent.name}`,
    seq: resumed ? seq : undefined,
    start: Date.parse(resumed?.at ?? run?.createdAt ?? at),
    error: data.error?.code,
    linkedRunId: setup.parentId,
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': setup.agent.name,
      'gen_ai.request.model': setup.model,
      ...(run && !resumed && usageAttributes(run.usage)),
      'dogged.run.status': data.status,
      'dogged.run.outcome': data.result?.outcome,
      'dogged.scope': setup.scope ?? undefined,
    },
  };
}

async function detailsOf(store: Store, run: Traced, event: RunEvent): Promise<SpanDetails> {
  if (event.type === 'run.status') return agentSpan(store, run, event);
  if (event.type === 'approval.decided') return approvalSpan(store, event);
  return event.type === 'tool.finished' ? toolSpan(event) : modelSpan(event as PaidEvent);
}

/** The span of an event for which `endsSpan` holds. */
export async function spanOf(store: Store, run: Traced, event: RunEvent): Promise<SpanPlan> {
  const { attributes, ...details } = await detailsOf(store, run, event);
  return {
    runId: run.id,
    seq: event.seq,
    end: Date.parse(event.at),
    ...details,
    attributes: { 'gen_ai.conversation.id': run.id, ...attributes, 'error.type': details.error },
  };
}
