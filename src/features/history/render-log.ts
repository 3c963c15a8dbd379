import { textOf } from '../../core/run/conversation.ts';
import type { RunEvent } from '../../core/run/events.ts';
import type { Run } from '../../core/run/run.ts';
import { bullets, clip, count, oneLine, paragraphs } from '../../core/run/text.ts';
import { spentByTree } from '../../core/run/tree.ts';
import { describeCost } from '../../core/run/usage.ts';

const LONGEST_BLOCK = 10_000;

export const LOGGED = [
  'model.replied',
  'tool.started',
  'tool.finished',
  'approval.requested',
  'approval.decided',
  'message.received',
  'guard.triggered',
  'context.compacted',
  'run.rewound',
  'run.forked',
  'files.restoring',
  'files.restored',
] as const;
export type LoggedEvent = RunEvent<(typeof LOGGED)[number]>;

/** Fences text from a user, a model or a tool, so that no viewer renders it as links, images or HTML. */
function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, marks) => Math.max(most, marks.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text.replace(/[^\P{Cc}\n\t]/gu, '')}\n${fence}`;
}

function lineOf({ type, at, data }: LoggedEvent): string {
  switch (type) {
    case 'model.replied':
      return `\nTurn ${data.turn}, ${at.slice(0, 19).replace('T', ' ')}  ${oneLine(textOf(data.content), 500)}`;
    case 'tool.started':
      return `  > ${oneLine(data.label)}`;
    case 'tool.finished':
      return `    ${oneLine(data.tool)}, ${data.status}: ${oneLine(data.summary, 300)}`;
    case 'approval.requested':
      return `  ? ${oneLine(data.tool)} needs approval`;
    case 'approval.decided':
      return `    ${data.decision === 'approve' ? 'Approved' : 'Denied'} by ${oneLine(`${data.by.name}. ${data.reason ?? ''}`)}`;
    case 'message.received':
      return `  Message from ${oneLine(`${data.by.name}: ${data.text}`, 500)}`;
    case 'guard.triggered':
      return `  ! ${oneLine(data.text)}`;
    case 'context.compacted':
      return `  Turns before ${data.keptFromTurn} were summarised.`;
    case 'run.rewound':
      return `\nRewound to the end of turn ${data.afterTurn}.`;
    case 'run.forked':
      return `\nForked here from ${data.from}.`;
    case 'files.restoring':
      return `\nPutting back ${count(data.changes.length, 'file')} for ${oneLine(data.by.name)} (${data.reason}).`;
    case 'files.restored':
      return `  ${oneLine(data.error ?? 'Done.')}`;
  }
}

/** A run as Markdown. `stretches` are its events: all in one, or those of its beginning and of its end. */
export function renderLog(run: Run, stretches: LoggedEvent[][]): string {
  const { result, error, plan, forkOf } = run;
  const section = (title: string, text?: string): string | undefined =>
    text && `## ${title}\n\n${fenced(clip(text, LONGEST_BLOCK))}`;
  const facts = [
    `Status: ${run.status}${run.status === 'completed' ? ` (${result?.outcome})` : ''}`,
    `Agent: ${run.agent}`,
    `From ${run.createdAt} to ${run.updatedAt}`,
    describeCost(spentByTree(run)),
    run.parentId && `Sub-agent of ${run.parentId}`,
    forkOf && `Fork of ${forkOf.runId}, after turn ${forkOf.afterTurn}`,
  ];
  const steps = stretches
    .filter((events) => events.length > 0)
    .map((events) => fenced(events.map(lineOf).join('\n').trim()));
  return `${paragraphs(
    `# ${run.id}`,
    bullets(facts.filter((fact) => typeof fact === 'string')),
    section('Goal', run.goal),
    section('Result', error ? `${error.message} (${error.code})` : result?.summary),
    section('Plan', plan.map(({ status, title }) => `[${status}] ${oneLine(title)}`).join('\n')),
    steps.length > 0 && '## Steps',
    steps.join('\n\nThe steps between these are left out. The trajectory has them all.\n\n'),
  )}\n`;
}
