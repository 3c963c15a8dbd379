import type { IgnoredBy } from './event-readers.ts';
import type { ApprovalRequest, Block, CallPlan, DataOf, RunEvent } from './events.ts';
import { shorten, type ToolResult } from './results.ts';
import type { PlanStep } from './run.ts';
import { paragraphs } from './text.ts';
import { promptTokens } from './usage.ts';

export interface Call extends CallPlan {
  /** What runs: the model's input, or an approver's edit of it. */
  input: unknown;
  edited?: boolean;
  approval?: ApprovalRequest & { approved?: boolean };
  /** Set once a batch approval covers this call: that approval's stage, and the call's fingerprint at the time. */
  confirmed?: { stage: 'first' | 'rest'; fingerprint: string };
  started?: DataOf<'tool.started'>;
  prepared?: { value?: unknown };
  waiting?: DataOf<'tool.waiting'>;
  result?: ToolResult;
  refusals?: Refusal[];
}

/** Images and PDFs of a result that the API would not take, and what the model is told in their place. */
interface Refusal {
  seq: number;
  attachments: string[];
  why: string;
}

/** Text given to the model outside a tool result, such as a user's message or a notice. */
export interface Note {
  seq: number;
  text: string;
  /** It is no answer to an open question, and is read together with the answer. */
  keepsQuestion?: boolean;
}

/** One turn: the notes sent with the request, the reply and its calls. Replace it to change what the model sees. */
export interface Exchange {
  seq: number;
  turn: number;
  notes: Note[];
  reply: Block[];
  calls: Call[];
}

/** What the model knows. A rewind rolls back everything here except `messages`. */
export interface Conversation {
  briefing?: DataOf<'run.briefed'>;
  recap?: string;
  /** The turns since the last compaction. */
  exchanges: Exchange[];
  latest?: Exchange;
  /** Tokens up to the end of the latest reply, as the API counted them. Unknown after a compaction. */
  tokens?: number;
  /** The time of the latest reply, or of the latest notice that told the model how much time had passed. */
  awakeAt?: string;
  unread: Note[];
  /** Every message, kept word for word through compactions and rewinds. */
  messages: Note[];
  plan: PlanStep[];
  /** The hash of each file as the run last read, wrote or previewed it. */
  seen: Map<string, string | null>;
}

export function newConversation(): Conversation {
  return { exchanges: [], unread: [], messages: [], plan: [], seen: new Map() };
}

export function findCall({ latest }: Conversation, callId: string): Call | undefined {
  return latest?.calls.find(({ id }) => id === callId);
}

export function openCalls({ latest }: Conversation): Call[] {
  return latest?.calls.filter(({ result }) => !result) ?? [];
}

/** The tool and input of a tool_use block. For a well-formed call_tool, these are the inner tool and input. */
export function unwrapCall(block: Block): { tool: string; input: unknown } {
  const { name, input = {}, ...stray } = (block.input ?? {}) as Record<string, unknown>;
  const wraps = block.name === 'call_tool' && typeof name === 'string' && Object.keys(stray).length === 0;
  return wraps ? { tool: name, input } : { tool: String(block.name), input: block.input };
}

/** A reply's calls, each with the input that the model gave it. */
export function callsOf({ content, calls }: DataOf<'model.replied'>): Call[] {
  const uses = new Map(content.filter(({ type }) => type === 'tool_use').map((block) => [block.id, block]));
  return calls.map((call) => ({ ...call, input: unwrapCall(uses.get(call.id) as Block).input }));
}

/** A call's result as the model is shown it, which is without the media that the API refused. */
export function shownResult({ result, refusals = [], started, effect }: Call): ToolResult | undefined {
  if (!result || refusals.length === 0) return result;
  const media = result.media?.filter(
    ({ attachment }) => !refusals.some((each) => each.attachments.includes(attachment)),
  );
  const shown = { ...result, media, text: paragraphs(...refusals.map(({ why }) => why), result.text) };
  // Only a read fails when its media are refused. A call that had an effect has still succeeded.
  const isEmpty = result.status === 'ok' && (started?.effect ?? effect) === 'read' && !media?.length && !result.text;
  return isEmpty ? { ...shown, status: 'error', code: 'media_refused' } : shown;
}

/** The refusals that a later reply confirmed. The API does not name the attachment, so each starts as a guess. */
export function confirmedRefusals({ latest }: Conversation, { refusals = [] }: Call): Refusal[] {
  return refusals.filter(({ seq }) => seq < (latest?.seq ?? 0));
}

export function textOf(blocks: Block[]): string {
  return blocks.flatMap((block) => (block.type === 'text' ? [String(block.text)] : [])).join('\n');
}

export function isThinking({ type }: Block): boolean {
  return type === 'thinking' || type === 'redacted_thinking';
}

function labelMessage({ text, by }: DataOf<'message.received'>): string {
  const sender = by.kind === 'agent' ? `another agent (${by.name}), not from a person` : `the user (${by.name})`;
  return `Message from ${sender}:\n${text}`;
}

export function keepMessage({ messages }: Conversation, { seq, data }: RunEvent<'message.received'>): void {
  messages.push({ seq, text: labelMessage(data) });
}

function addReply(conversation: Conversation, { seq, at, data }: RunEvent<'model.replied'>): void {
  // A note that arrived during the model call goes after the reply, whose thinking is signed against the request.
  const notes = conversation.unread.filter((note) => note.seq <= data.saw);
  conversation.unread = conversation.unread.filter((note) => note.seq > data.saw);
  conversation.latest = { seq, turn: data.turn, notes, reply: data.content, calls: callsOf(data) };
  conversation.exchanges.push(conversation.latest);
  conversation.tokens = promptTokens(data.usage) + data.usage.outputTokens;
  conversation.awakeAt = at;
}

/** Any change to earlier content voids the signatures of the thinking that follows it. */
function dropThinking(conversation: Conversation): void {
  conversation.exchanges = conversation.exchanges.map((exchange) => ({
    ...exchange,
    reply: exchange.reply.filter((block) => !isThinking(block)),
  }));
}

function refuseMedia(conversation: Conversation, refusal: Refusal): void {
  for (const call of conversation.exchanges.flatMap(({ calls }) => calls)) {
    const refusals = confirmedRefusals(conversation, call);
    const isRefused = call.result?.media?.some(
      ({ attachment }) =>
        refusal.attachments.includes(attachment) && !refusals.some((each) => each.attachments.includes(attachment)),
    );
    call.refusals = isRefused ? [...refusals, refusal] : refusals;
  }
}

function dropAllMedia({ exchanges }: Conversation): void {
  for (const call of exchanges.flatMap(({ calls }) => calls)) {
    if (!call.result?.media) continue;
    const text = 'The API would not take the images and PDFs in this conversation, so they were removed.';
    call.result = { ...call.result, media: undefined, text };
  }
}

function compact(conversation: Conversation, { recap, keptFromTurn, resultLength }: DataOf<'context.compacted'>): void {
  const exchanges = conversation.exchanges.filter(({ turn }) => turn >= keptFromTurn);
  Object.assign(conversation, { recap, exchanges, tokens: undefined });
  dropThinking(conversation);
  if (resultLength === undefined) return;
  // The calls are copied, because the repeat guard compares their results as they were.
  const cut = (call: Call): Call =>
    call.result?.text
      ? { ...call, result: { ...call.result, text: shorten(call.result.text, call.id, resultLength) } }
      : call;
  for (const exchange of conversation.exchanges) exchange.calls = exchange.calls.map(cut);
}

/** Tracks which file versions the run has seen. Writing over someone's unread change does not count as seeing it. */
function noteFiles({ seen }: Conversation, { saw = [], changes = [] }: ToolResult): void {
  for (const { path, before, after } of changes) {
    if (!before || (seen.get(path) ?? before.hash) === before.hash) seen.set(path, after?.hash ?? null);
  }
  for (const { path, hash } of saw) seen.set(path, hash);
}

export function advanceConversation(conversation: Conversation, event: RunEvent): void {
  const tell = (text: string, keepsQuestion?: boolean): number =>
    conversation.unread.push({ seq: event.seq, text, keepsQuestion });
  const amend = (callId: string, change: Partial<Call>): Call =>
    Object.assign(findCall(conversation, callId) ?? ({} as Call), change);

  switch (event.type) {
    case 'run.briefed':
      conversation.briefing = event.data;
      break;
    case 'model.replied':
      addReply(conversation, event);
      break;
    case 'message.received':
      keepMessage(conversation, event);
      if (!event.data.answers) tell(labelMessage(event.data), event.data.keepsQuestion);
      break;
    case 'notice.sent':
      tell(`[Dogged] ${event.data.text}`);
      if (event.data.kind === 'absence') conversation.awakeAt = event.at;
      break;
    case 'run.rewound':
    case 'run.forked':
      if (event.data.notice) tell(`[Dogged] ${event.data.notice}`);
      break;
    case 'plan.updated':
      conversation.plan = event.data.steps;
      break;
    case 'approval.requested':
      amend(event.data.callId, { approval: event.data });
      for (const { path, hash } of event.data.saw ?? []) {
        if (!conversation.seen.has(path)) conversation.seen.set(path, hash);
      }
      break;
    case 'approval.decided': {
      const { callId, decision, input } = event.data;
      const call = amend(callId, input ? { input, edited: true } : {});
      if (!call.approval) break;
      call.approval = { ...call.approval, approved: decision === 'approve' };
      const { approved, batch } = call.approval;
      if (!approved || !batch) break;
      for (const { id, fingerprint } of batch.calls) amend(id, { confirmed: { stage: batch.stage, fingerprint } });
      break;
    }
    case 'approval.withdrawn':
      amend(event.data.callId, { approval: undefined });
      break;
    case 'tool.started':
      amend(event.data.callId, { started: event.data });
      break;
    case 'tool.prepared':
      amend(event.data.callId, { prepared: event.data });
      break;
    case 'tool.waiting':
      amend(event.data.callId, { waiting: event.data });
      break;
    case 'tool.finished':
      amend(event.data.callId, { result: event.data, waiting: undefined, prepared: undefined });
      noteFiles(conversation, event.data);
      break;
    case 'context.repaired':
      if (event.data.refusal) refuseMedia(conversation, { seq: event.seq, ...event.data.refusal });
      else if (event.data.dropped === 'media') dropAllMedia(conversation);
      dropThinking(conversation);
      break;
    case 'context.compacted':
      compact(conversation, event.data);
      break;
    default:
      event.type satisfies IgnoredBy<'conversation'>;
  }
}
