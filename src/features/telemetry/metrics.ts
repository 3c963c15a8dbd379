import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Database } from '../../core/journal/schema.ts';
import type { RunEvent } from '../../core/run/events.ts';
import { hasEnded, UNFINISHED } from '../../core/run/run.ts';
import { pendingDeliveries } from '../webhooks/index.ts';
import type { Observed } from './observe.ts';
import { isPaid, type PaidEvent, toolNameOf } from './spans.ts';

const SECONDS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900];

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics(db: Database) {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  function named(name: string, help: string, ...labelNames: string[]) {
    return { name: `dogged_${name}`, help, labelNames, registers: [registry] };
  }
  const counter = (...naming: Parameters<typeof named>) => new Counter(named(...naming));
  const histogram = (...naming: Parameters<typeof named>) => new Histogram({ ...named(...naming), buckets: SECONDS });

  const started = counter('runs_started_total', 'Runs created.', 'agent');
  const ended = counter('runs_ended_total', 'Endings of runs.', 'agent', 'status', 'outcome');
  const modelCalls = counter('model_calls_total', 'Model calls, by the event they ended in.', 'model', 'event');
  const modelSeconds = histogram('model_call_seconds', 'Time of model calls.', 'model');
  const tokens = counter('tokens_total', 'Tokens used.', 'model', 'kind');
  const cost = counter('cost_usd_total', 'Cost of model calls, in US dollars.', 'agent', 'model');
  const toolCalls = counter('tool_calls_total', 'Finished tool calls.', 'tool', 'status');
  const toolSeconds = histogram('tool_call_seconds', 'Time of tool calls.', 'tool');
  const decisions = counter('approvals_decided_total', 'Decided approvals.', 'decision');
  const guards = counter('guards_triggered_total', 'Times that a guard stepped in.', 'guard');
  const alerts = counter('alerts_total', 'Alerts raised.', 'code');
  const unfinished = new Gauge(named('runs', 'Unfinished runs.', 'status'));
  const approvals = new Gauge(named('approvals_open', 'Approvals that wait for a person.'));
  const deliveries = new Gauge(named('webhook_deliveries_pending', 'Webhook deliveries that are still owed.'));

  function countPaid({ type, data: { model, usage } }: PaidEvent, { agent }: Observed): void {
    modelCalls.inc({ model, event: type });
    modelSeconds.observe({ model }, usage.ms / 1000);
    cost.inc({ agent, model }, usage.usd);
    tokens.inc({ model, kind: 'input' }, usage.inputTokens);
    tokens.inc({ model, kind: 'output' }, usage.outputTokens);
    tokens.inc({ model, kind: 'cache_read' }, usage.cacheReadTokens);
    tokens.inc({ model, kind: 'cache_write' }, usage.cacheWriteTokens);
  }

  function countCall({ data }: RunEvent<'tool.finished'>): void {
    const tool = toolNameOf(data);
    toolCalls.inc({ tool, status: data.status });
    toolSeconds.observe({ tool }, data.ms / 1000);
  }

  /** How much is waiting or under way. Each count is read from an index of statuses, so finished work costs nothing. */
  async function measureBacklog(): Promise<void> {
    const total = db.fn.countAll().as('total');
    const [runs, open, pending] = await Promise.all([
      db.selectFrom('runs').select(['status', total]).where('status', 'in', UNFINISHED).groupBy('status').execute(),
      db.selectFrom('approvals').select(total).where('status', '=', 'open').executeTakeFirstOrThrow(),
      pendingDeliveries(db),
    ]);
    const byStatus = new Map(runs.map((row) => [row.status, Number(row.total)]));
    for (const status of UNFINISHED) unfinished.set({ status }, byStatus.get(status) ?? 0);
    approvals.set(Number(open.total));
    deliveries.set(pending);
  }

  return {
    count(event: RunEvent, run: Observed): void {
      if (isPaid(event)) countPaid(event, run);
      else if (event.type === 'tool.finished') countCall(event);
      else if (event.type === 'run.created') started.inc({ agent: run.agent });
      else if (event.type === 'approval.decided') decisions.inc({ decision: event.data.decision });
      else if (event.type === 'guard.triggered') guards.inc({ guard: event.data.guard });
      else if (event.type === 'alert.raised') alerts.inc({ code: event.data.code });
      else if (event.type === 'run.status' && hasEnded(event.data.status)) {
        ended.inc({ agent: run.agent, status: event.data.status, outcome: event.data.result?.outcome ?? 'none' });
      }
    },
    /** In Prometheus's text format. */
    async render(): Promise<string> {
      await measureBacklog();
      return registry.metrics();
    },
  };
}
