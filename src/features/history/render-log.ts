import { describeEvent } from '../../core/run/describe-event.ts';
import type { EventType, RunEvent } from '../../core/run/events.ts';
import type { Run } from '../../core/run/run.ts';
import { bullets, clip, oneLine, paragraphs } from '../../core/run/text.ts';
import { spentByTree } from '../../core/run/tree.ts';
import { describeCost } from '../../core/run/usage.ts';

const LONGEST_BLOCK = 10_000;

/** The types of event that a log tells of, each with what goes before its description. */
const MARKS = {
  'model.replied': '\n',
  'tool.started': '  > ',
  'tool.finished': '    ',
  'approval.requested': '  ? ',
  'approval.decided': '    ',
  'message.received': '  Message from ',
  'guard.triggered': '  ! ',
  'context.compacted': '  ',
  'run.rewound': '\n',
  'run.forked': '\n',
  'files.restoring': '\n',
  'files.restored': '  ',
} satisfies Partial<Record<EventType, string>>;

export const LOGGED = Object.keys(MARKS) as (keyof typeof MARKS)[];
export type LoggedEvent = RunEvent<keyof typeof MARKS>;

/** Fences text from a user, a model or a tool, so that no viewer renders it as links, images or HTML. */
function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, marks) => Math.max(most, marks.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text.replace(/[^\P{Cc}\n\t]/gu, '')}\n${fence}`;
}

function lineOf(event: LoggedEvent): string {
  const { type, at, data } = event;
  // Only a restore that went well has no description.
  const { text = 'Done.', detail = '' } = describeEvent(event) ?? {};
  const line = MARKS[type] + oneLine(text, 500);
  if (type === 'model.replied') return `${line}, ${at.slice(0, 19).replace('T', ' ')}  ${oneLine(detail, 500)}`;
  if (type === 'run.forked') return `${line} The original is ${data.from}.`;
  return type === 'approval.decided' && detail ? `${line} ${oneLine(detail)}` : line;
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
