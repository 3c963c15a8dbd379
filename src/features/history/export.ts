import type { Store } from '../../core/journal/index.ts';
import { getRun } from '../../core/operations/access.ts';
import { Download, defineOperation } from '../../core/operations/operation.ts';
import { OneRun } from '../../core/operations/runs.ts';
import type { ToolResult } from '../../core/run/results.ts';
import type { Run } from '../../core/run/run.ts';
import { attachmentsOf, TRAJECTORY_FORMAT, TRAJECTORY_VERSION, writeLine } from './trajectory.ts';

/** Streams the trajectory file. An unfinished run is exported as it was when the export reached it. */
async function* linesOf({ runs, events, attachments }: Store, root: Run): AsyncGenerator<string> {
  const written = new Set<string>();

  async function* attachmentLines(runId: string, result: ToolResult): AsyncGenerator<string> {
    for (const name of attachmentsOf(result)) {
      if (written.has(name)) continue;
      written.add(name);
      const encoding = name === result.whole ? 'utf8' : 'base64';
      const content = (await attachments.get(runId, name)).toString(encoding);
      yield writeLine({ type: 'attachment', name, encoding, content });
    }
  }

  async function* eventLines({ id, seq }: Run): AsyncGenerator<string> {
    for await (const event of events.scan(id, { through: seq })) {
      if (event.type === 'tool.finished' || event.type === 'tool.resolved') yield* attachmentLines(id, event.data);
      yield writeLine(event);
    }
  }

  const header = { type: 'trajectory', format: TRAJECTORY_FORMAT, version: TRAJECTORY_VERSION } as const;
  yield writeLine({ ...header, exportedAt: new Date().toISOString(), run: root });
  yield* eventLines(root);
  for (const id of (await runs.family(root.id)).slice(1)) {
    const run = await runs.find(id);
    if (!run) continue;
    yield writeLine({ type: 'subagent', run });
    yield* eventLines(run);
  }
  yield writeLine({ type: 'end' });
}

export const trajectoryOperations = [
  defineOperation({
    name: 'runs.trajectory',
    description: 'Download a run and its sub-agents as one self-contained JSON Lines file, for `dogged replay`.',
    route: 'GET /v1/runs/:id/trajectory',
    input: OneRun,
    output: Download,
    effect: 'read',
    role: 'viewer',
    agentUses: 'runs.events',
    async handler({ id }, context) {
      const { temporalUrl: _, ...run } = await getRun(context, id);
      return { name: `${id}.jsonl`, mediaType: 'application/x-ndjson', body: linesOf(context.store, run) };
    },
  }),
] as const;
