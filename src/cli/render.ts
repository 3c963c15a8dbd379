import { describeEvent } from '../core/run/describe-event.ts';
import type { ApprovalRequest, DataOf, EventType, RunEvent } from '../core/run/events.ts';
import type { Run } from '../core/run/run.ts';
import { oneLine } from '../core/run/text.ts';
import { spentByTree } from '../core/run/tree.ts';
import { describeCost } from '../core/run/usage.ts';
import { paint, plain, type Style } from './terminal.ts';

/** The events that a live run shows as a line of their description, each with its colour and what goes before it. */
const LINES: Partial<Record<EventType, [Style, string]>> = {
  'model.retrying': ['yellow', '! '],
  'step.released': ['yellow', '! '],
  'alert.raised': ['yellow', '! '],
  'guard.triggered': ['yellow', '! '],
  'run.rewound': ['yellow', '! '],
  'tool.started': ['dim', '… '],
  'tool.waiting': ['yellow', '… '],
  'approval.decided': ['dim', '  '],
  'context.compacted': ['dim', ''],
  'message.received': ['cyan', ''],
  'plan.updated': ['cyan', ''],
};

function colourOf(line: string): 'green' | 'red' | 'dim' {
  if (line.startsWith('+')) return 'green';
  return line.startsWith('-') ? 'red' : 'dim';
}

export function renderDiff(preview: string): string {
  return preview
    .trimEnd()
    .split('\n')
    .map((line) => `  ${paint(colourOf(line), line.replace(/\r$/, ''))}`)
    .join('\n');
}

export function renderApproval({ tool, reasons, preview }: ApprovalRequest, subAgent?: string): string {
  const need = subAgent ? `The sub-agent ${subAgent} needs approval for ${tool}.` : `${tool} needs approval.`;
  return `${paint('yellow', `? ${need} ${reasons.join(' ')}`)}\n${renderDiff(preview)}`;
}

function renderOutcome({ tool, status, summary }: DataOf<'tool.finished'>): string | undefined {
  if (status !== 'ok') return paint('red', `✗ ${oneLine(tool)}: ${summary}`);
  if (tool === 'update_plan' || tool === 'complete') return undefined;
  return `${paint('green', `✓ ${tool}`)} ${paint('dim', summary)}`;
}

/** An event as a person reads it in a terminal, or nothing for bookkeeping. */
export function renderEvent(event: RunEvent): string | undefined {
  const { type, data } = event;
  const { text = '', detail = '' } = describeEvent(event) ?? {};
  if (type === 'model.replied') return plain(detail) || undefined;
  if (type === 'tool.finished') return renderOutcome(data);
  if (type === 'approval.requested') return renderApproval(data);
  if (type === 'tool.waiting' && data.question) return paint('yellow', `? ${text}`);
  if (type === 'tool.started' && data.effect === 'read') return undefined;
  if (type === 'alert.raised' && data.code !== 'outcome_known') return undefined;
  const [style, mark] = LINES[type] ?? [];
  return style && text ? paint(style, mark + text) : undefined;
}

export function renderEnding(run: Run): string {
  const { status, result, error } = run;
  const verdict = status === 'completed' ? (result?.outcome ?? status) : status;
  const cost = describeCost(spentByTree(run));
  const words = error ? `${error.message} (${error.code})` : (result?.summary ?? '');
  return `\n${paint(verdict === 'achieved' ? 'green' : 'red', verdict)} ${paint('dim', `(${cost})`)}\n${plain(words)}`;
}
