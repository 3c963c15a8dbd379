import { setImmediate as breathe } from 'node:timers/promises';
import type { EventReader } from '../../core/journal/events.ts';
import { abandonedIn } from '../../core/journal/history.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import type { Database } from '../../core/journal/schema.ts';
import { isUnlisted } from '../../core/run/isolation.ts';
import { notFound } from '../../core/run/problem.ts';
import { hasEnded, type RunSetup } from '../../core/run/run.ts';
import { oneLine } from '../../core/run/text.ts';
import type { StatisticsTables } from './queries.ts';
import type { Report } from './report.ts';
import { createReporter } from './reporter.ts';
import type { UnmetKind } from './statistics.ts';

/** SQLite reads never yield, so a long journal is read in slices to let other requests run. */
const EVENTS_AT_A_TIME = 1000;

/** A run's report, as things stood at the event `through`, or now. */
export async function readReport(events: EventReader, runId: string, through?: number): Promise<Report> {
  const [created] = await events.page(runId, { types: ['run.created'], through: 1 });
  if (!created) throw notFound('run', runId);
  const reporter = createReporter(runId, created, await abandonedIn(events, runId, through));
  for await (const event of events.scan(runId, { after: 1, through })) {
    reporter.add(event);
    if (event.seq % EVENTS_AT_A_TIME === 0) await breathe();
  }
  return reporter.report();
}

/** The same for requests that differ only in letter case, spacing and punctuation. */
function topicOf(text: string): string {
  return oneLine(text.normalize('NFKC').toLowerCase().replace(/\p{P}/gu, ' '), 300);
}

function unmetIn({ status, result, goal, emptySearches }: Report, { parentId }: RunSetup) {
  const request = (kind: UnmetKind, text: string, detail: string) => ({
    kind,
    topic: topicOf(text),
    text: oneLine(text, 500),
    detail: oneLine(detail, 500),
  });
  const searches = emptySearches.map((query) => request('tool_search', query, goal));
  // A sub-agent's goal is not something that a user asked for.
  if (status !== 'completed' || !result || result.outcome === 'achieved' || parentId) return searches;
  return [request(result.outcome, goal, result.summary), ...searches];
}

/** Replaces a run's rows, unless they come from a report that is at least as recent. */
async function record(db: Database<StatisticsTables>, setup: RunSetup, report: Report, endedAt: string): Promise<void> {
  const { runId, agent, version, seq, status, result, turns, totals, usage } = report;
  const ofRun = { run_id: runId, scope: setup.scope, agent, version, ended_at: endedAt };
  const { calls, wasted, denied, guards } = totals;
  const verdict = (status === 'completed' && result?.outcome) || status;
  const rating = report.feedback.at(-1)?.rating ?? null;
  const row = { ...ofRun, seq, verdict, rating, turns, calls, wasted, denied, guards, usd: usage.usd, ms: usage.ms };
  const written = await db
    .insertInto('run_stats')
    .values(row)
    .onConflict((conflict) => conflict.column('run_id').doUpdateSet(row).where('run_stats.seq', '<', seq))
    .returning('seq')
    .executeTakeFirst();
  if (!written) return;

  await db.deleteFrom('tool_stats').where('run_id', '=', runId).execute();
  await db.deleteFrom('unmet_requests').where('run_id', '=', runId).execute();
  for (const counts of report.tools) {
    const ofTool = { ...ofRun, ...counts, run_turns: turns, run_usd: usage.usd };
    await db.insertInto('tool_stats').values(ofTool).execute();
  }
  for (const request of unmetIn(report, setup)) {
    await db
      .insertInto('unmet_requests')
      .values({ ...ofRun, ...request })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Keeps the statistics' tables: at a run's end, and again when a rating or a reflection follows it. */
export function keepStatistics({ db, events }: { db: Database; events: EventReader }): Reaction {
  return {
    name: 'keep statistics',
    wants: ({ type, data }, { setup }) =>
      !isUnlisted(setup) &&
      (type === 'feedback.given' ||
        (type === 'run.status' && hasEnded(data.status)) ||
        (type === 'model.consulted' && data.purpose === 'memory')),
    async react(_, { id, setup }) {
      const report = await readReport(events, id);
      const { endedAt } = report;
      if (endedAt) await db.transaction().execute((trx) => record(trx, setup, report, endedAt));
    },
  };
}
