import type { RunEvent } from '../../core/run/events.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { clip } from '../../core/run/text.ts';

/** A longer message is taken for new material rather than a complaint. */
const LONGEST_COMPLAINT = 2000;
const MOST_CLUES = 30;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'), 'iu');

/** Words that leave little doubt that the speaker finds fault with the agent's work. */
const COMPLAINT = anyOf(
  /\b(that|this|it)(['’]s| is| was) (all |just |completely )?(wrong|incorrect|useless|terrible|unacceptable)\b/,
  /\byou (forgot|missed|left out|ignored|should(n['’]t| not)? have|keep \w+ing|got .{1,40} wrong)\b/,
  /\b(not what I (asked|wanted|meant)|I (already )?told you|stop (doing|using|adding))\b/,
  /(^|[.!:;] +)(please )?never (?!mind)/,
  /(?<!对)不对(?![称等外])|(搞|弄|写|算|做)错了|你(又|漏|忘)|不是我要的|以后(不要|别)/,
  /間違って(い?る|います)|違います|二度と|と言った(はず|のに)/,
);

/** Words that may carry a correction or a lasting wish. A model decides whether they do. */
const CORRECTION = anyOf(
  /\b(wrong|incorrect|mistake|always|never(?! mind)|from now on|next time|in (the )?future|I (prefer|hate|dislike))\b/,
  /(?<!不)错|以后|下次|总是|我(更|不)?喜欢|間違|今後|次回|いつも/,
);

/** An opening "no" counts as a correction, unless the message answers a question. */
const OBJECTION = /^(no|nope)[,.!]/i;

export function isComplaint(text: string): boolean {
  return text.length <= LONGEST_COMPLAINT && COMPLAINT.test(text.trim());
}

/** A complaint is left out, because it is already kept word for word. */
function mayCorrect({ text, answers }: RunEvent<'message.received'>['data']): boolean {
  const start = clip(text.trim(), LONGEST_COMPLAINT);
  return !isComplaint(text) && (CORRECTION.test(start) || (!answers && OBJECTION.test(start)));
}

/** Whether Dogged may write memories about a run without being asked. */
export function learnsFrom({ trial, agent }: RunSetup): boolean {
  return !trial && (agent.memory ?? true) === true;
}

/** Something in a run that may hold a lesson. */
export interface Clue {
  text: string;
  /** The person whose words these are. */
  speaker?: string;
}

/**
 * The cheap rule for whether a run is worth a model's reflection: a person corrected it, or denied a call and said
 * why, or an external call failed and then worked. Most runs have no clue, and cost nothing more.
 */
export function createClueFinder(): { add(event: RunEvent): void; clues: Clue[] } {
  const clues: Clue[] = [];
  const external = new Map<string, string>();
  const failures = new Map<string, string>();
  const note = (text: string, speaker?: string): void => {
    if (clues.length < MOST_CLUES) clues.push({ text: clip(text, 4000), speaker });
  };

  function noteResult({ callId, tool, status, summary }: RunEvent<'tool.finished'>['data']): void {
    const label = external.get(callId);
    if (!external.delete(callId)) return;
    if (status === 'error') failures.set(tool, `${label} failed: ${summary}`);
    if (status !== 'ok' || !failures.has(tool)) return;
    note(`${failures.get(tool)}\nThen this worked: ${label}`);
    failures.delete(tool);
  }

  function add({ type, data }: RunEvent): void {
    if (type === 'message.received' && data.by.kind === 'person') {
      if (mayCorrect(data)) note(`${data.by.name} wrote: ${data.text}`, data.by.name);
    } else if (type === 'approval.decided' && data.by.kind === 'person' && data.decision === 'deny') {
      if (data.reason?.trim()) note(`${data.by.name} denied a call of ${data.tool}: ${data.reason}`, data.by.name);
    } else if (type === 'tool.started' && data.effect === 'external') external.set(data.callId, data.label);
    else if (type === 'tool.finished') noteResult(data);
  }

  return { add, clues };
}
