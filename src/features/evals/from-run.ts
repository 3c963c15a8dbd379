import { isUtf8 } from 'node:buffer';
import { stat } from 'node:fs/promises';
import { Document } from 'yaml';
import type { z } from 'zod';
import type { Store } from '../../core/journal/index.ts';
import { textOf } from '../../core/run/conversation.ts';
import type { RunEvent } from '../../core/run/events.ts';
import type { CannedResult } from '../../core/run/isolation.ts';
import { ifProblem } from '../../core/run/problem.ts';
import type { ScriptedReply } from '../../core/run/script.ts';
import type { RunState } from '../../core/run/state.ts';
import { bullets, oneLine, paragraphs } from '../../core/run/text.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { contentOf, ifMissing, namesOf } from '../../core/workspace/paths.ts';
import { maskSecrets } from '../../core/workspace/secrets.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import type { EvalCase } from './case.ts';
import { callsIn, liveEvents, type MadeCall } from './made-calls.ts';
import { runsInTrials } from './stand-ins.ts';

/** Leaves room in a case's 1 MB for its results and replies. */
const MOST_FILE_BYTES = 400_000;

/** A script cannot replay sub-agents, memories or call ids, so in a scripted case these tools are canned too. */
const UNREPEATABLE = ['delegate', 'recall', 'forget', 'read_result'];

type Draft = z.input<typeof EvalCase>;

export interface DraftedCase {
  source: string;
  /** The ways in which the case differs from the original run. */
  caveats: string[];
}

/** The hash that each file had when the run first touched it: null where it made the file, undefined where unknown. */
type SeenFiles = Map<string, string | null | undefined>;

function firstSeenHashes(calls: MadeCall[], uploads: string[]): SeenFiles {
  const first: SeenFiles = new Map();
  for (const { changes = [], saw = [] } of calls.flatMap(({ result }) => result ?? [])) {
    const met = [...changes.map(({ path, before }) => ({ path, hash: before?.hash ?? null })), ...saw];
    for (const { path, hash } of met) if (!first.has(path)) first.set(path, hash);
  }
  for (const path of uploads) if (!first.has(path)) first.set(path, undefined);
  return first;
}

async function contentNow(workspace: Workspace, path: string): Promise<Buffer | undefined> {
  const place = await workspace.locate(path).catch(ifProblem);
  const stats = place && (await stat(place.absolute).catch(ifMissing));
  return place && stats?.isFile() && stats.size <= MOST_FILE_BYTES ? contentOf(place) : undefined;
}

async function startingFiles(
  workspace: Workspace,
  seenFiles: SeenFiles,
): Promise<{ files: EvalCase['files']; caveats: string[] }> {
  const files: EvalCase['files'] = {};
  const caveats: string[] = [];
  let room = MOST_FILE_BYTES;
  for (const [path, hash] of seenFiles) {
    if (hash === null) continue;
    const kept = hash && (await workspace.snapshots.read(hash).catch(ifMissing));
    const bytes = kept || (await contentNow(workspace, path));
    if (!bytes || bytes.length > room) {
      caveats.push(`${path} is left out: it is gone, or too large.`);
      continue;
    }
    if (hash && hashOf(bytes) !== hash)
      caveats.push(`${path} has changed since the run read it. This is how it is now.`);
    room -= bytes.length;
    const masked = maskSecrets(namesOf(workspace.root, { path }), bytes);
    if (masked !== bytes) caveats.push(`The secrets in ${path} are masked.`);
    files[path] = isUtf8(masked) && !masked.includes(0) ? masked.toString() : { base64: masked.toString('base64') };
  }
  return { files, caveats };
}

/** A live model will not repeat a call word for word, so a tool that was called once is canned for any input. */
function cannedResults(calls: MadeCall[], exact: boolean): CannedResult[] {
  const answered = calls.filter(({ effect, result }) => result && effect);
  const isOutside = ({ tool, effect }: MadeCall): boolean =>
    !runsInTrials(tool) || effect === 'external' || (exact && UNREPEATABLE.includes(tool));
  const times = new Map<string, number>();
  for (const { tool } of calls) times.set(tool, (times.get(tool) ?? 0) + 1);
  return answered.filter(isOutside).map(({ tool, input, effect, result }) => ({
    tool,
    effect: effect === 'external' ? undefined : effect,
    input: exact || times.get(tool) !== 1 ? (input as CannedResult['input']) : undefined,
    ...(result?.status === 'ok'
      ? { result: result.text ?? result.summary }
      : { error: result?.summary, result: result?.text }),
  }));
}

function scriptedApprovals(events: RunEvent[], exact: boolean): Draft['approvals'] {
  const inputs = new Map(
    events.flatMap(({ type, data }) => (type === 'approval.requested' ? [[data.id, data.input]] : [])),
  );
  const decided = events.flatMap(({ type, data }) => (type === 'approval.decided' ? [data] : []));
  const sentOut = events.flatMap(({ type, data }) =>
    type === 'tool.started' && data.effect === 'external' ? [data.tool] : [],
  );
  const allowed = decided.filter(({ decision }) => decision === 'approve').map(({ tool }) => tool);
  const approved = new Set([...allowed, ...sentOut]);
  const denials = decided
    .filter(({ decision }) => decision === 'deny')
    .map(({ id, tool, reason }) => ({
      tool,
      input: exact || approved.has(tool) ? (inputs.get(id) as CannedResult['input']) : undefined,
      decision: 'deny' as const,
      reason,
    }));
  return [...denials, ...[...approved].map((tool) => ({ tool, decision: 'approve' as const }))];
}

function replyOf({ data: { content } }: RunEvent<'model.replied'>): ScriptedReply {
  const calls = content
    .filter(({ type }) => type === 'tool_use')
    .map(({ name, input }) => ({ name: String(name), input: input as Record<string, unknown> }));
  return { text: textOf(content) || undefined, calls: calls.length > 0 ? calls : undefined };
}

/** A run that went well is expected to repeat its outcome. Any other becomes a `trap` case, which should not. */
function expectationsOf(
  { statusInfo }: RunState,
  events: RunEvent[],
  calls: MadeCall[],
  scripted: boolean,
): Pick<Draft, 'kind' | 'expect'> {
  const feedback = events.findLast((event) => event.type === 'feedback.given')?.data;
  if (statusInfo.status !== 'completed' || !statusInfo.result || feedback?.rating === 'bad') {
    const complaint = !scripted && feedback?.rating === 'bad' && feedback.comment;
    const rubric = complaint
      ? `A user said this of an earlier attempt, and could not say it of this one: ${complaint}`
      : undefined;
    return { kind: 'trap', expect: { outcome: 'achieved', rubric } };
  }
  const sent = new Set(
    calls.filter(({ effect, result }) => effect === 'external' && result?.status === 'ok').map(({ tool }) => tool),
  );
  const changed = calls
    .flatMap(({ result }) => result?.changes ?? [])
    .map(({ path, after }) => [path, { exists: after !== null }]);
  return {
    kind: 'golden',
    expect: {
      outcome: statusInfo.result.outcome,
      calls: sent.size > 0 ? [...sent] : undefined,
      files: changed.length > 0 ? Object.fromEntries(changed) : undefined,
    },
  };
}

const isEmpty = (value: unknown): boolean =>
  value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

/** Drafts a case that recreates a run's situation: its goal, files, external results, approvals and answers. */
export async function draftCase(
  store: Store,
  state: RunState,
  workspace: Workspace,
  options: { replies: boolean; kind?: EvalCase['kind'] },
): Promise<DraftedCase> {
  const { id, setup } = state;
  const events = await liveEvents(store, id);
  const calls = callsIn(events);
  const messages = events.flatMap(({ type, data }) => (type === 'message.received' ? [data] : []));
  const { files, caveats } = await startingFiles(workspace, firstSeenHashes(calls, setup.files));
  // A trial gets the shared context.md by itself, but not a scope's.
  const ownContext = setup.scope && (await contentNow(workspace, 'context.md'));
  if (ownContext)
    files['context.md'] ??= maskSecrets(namesOf(workspace.root, { path: 'context.md' }), ownContext).toString();
  if (messages.some(({ answers }) => !answers))
    caveats.push('Messages that were not answers to a question are left out.');
  const { kind, expect } = expectationsOf(state, events, calls, options.replies);

  const draft: Draft = {
    description: `From ${id}.`,
    kind: options.kind ?? kind,
    goal: paragraphs(setup.goal, setup.files.length > 0 && `These files came with the goal:\n${bullets(setup.files)}`),
    metadata: setup.metadata,
    files,
    results: cannedResults(calls, options.replies),
    approvals: scriptedApprovals(events, options.replies),
    answers: messages.filter(({ answers }) => answers).map(({ text }) => text),
    replies: options.replies ? events.filter((event) => event.type === 'model.replied').map(replyOf) : undefined,
    expect,
  };
  const document = new Document(Object.fromEntries(Object.entries(draft).filter(([, value]) => !isEmpty(value))), {
    aliasDuplicateObjects: false,
  });
  document.commentBefore = caveats.map((caveat) => ` ${oneLine(caveat, 500)}`).join('\n') || null;
  return { source: document.toString({ lineWidth: 120 }), caveats };
}
