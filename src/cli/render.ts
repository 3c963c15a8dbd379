import { textOf } from '../core/run/conversation.ts';
import type { ApprovalRequest, RunEvent } from '../core/run/events.ts';
import type { Run } from '../core/run/run.ts';
import { oneLine } from '../core/run/text.ts';
import { spentByTree } from '../core/run/tree.ts';
import { describeCost } from '../core/run/usage.ts';
import { paint, plain } from './terminal.ts';

const STEP_MARKS = { pending: '[ ]', active: '[>]', done: '[x]', skipped: '[-]' };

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

/** An event as a person reads it in a terminal, or nothing for bookkeeping. */
export function renderEvent({ type, data }: RunEvent): string | undefined {
  switch (type) {
    case 'model.replied':
      return plain(textOf(data.content)) || undefined;
    case 'model.retrying':
      return paint('yellow', `! ${data.cause} Trying again in ${Math.ceil(data.delayMs / 1000)} s.`);
    case 'step.released':
      return data.failure && paint('yellow', `! ${data.failure.cause}`);
    case 'alert.raised':
      return data.code === 'outcome_known' ? paint('yellow', `! ${data.text}`) : undefined;
    case 'tool.started':
      return data.effect === 'read' ? undefined : paint('dim', `… ${data.label}`);
    case 'tool.waiting':
      if (data.question) return paint('yellow', `? ${data.question.text}`);
      return paint('yellow', `… waiting ${data.until ? `until ${data.until}` : `for ${data.childId}`}`);
    case 'tool.finished':
      if (data.status !== 'ok') return paint('red', `✗ ${oneLine(data.tool)}: ${data.summary}`);
      return ['update_plan', 'complete'].includes(data.tool)
        ? undefined
        : `${paint('green', `✓ ${data.tool}`)} ${paint('dim', data.summary)}`;
    case 'plan.updated':
      return data.steps
        .map(({ status, title }) => paint('cyan', `  ${STEP_MARKS[status]} ${oneLine(title)}`))
        .join('\n');
    case 'approval.requested':
      return renderApproval(data);
    case 'approval.decided':
      return paint('dim', `  ${data.decision === 'approve' ? 'Approved' : 'Denied'} by ${data.by.name}.`);
    case 'message.received':
      return paint('cyan', `${data.by.name}: ${data.text}`);
    case 'guard.triggered':
      return paint('yellow', `! ${data.text}`);
    case 'context.compacted':
      return paint('dim', `Turns before ${data.keptFromTurn} were summarised.`);
    case 'run.rewound':
      return paint('yellow', `! Rewound to the end of turn ${data.afterTurn}.`);
    default:
      return undefined;
  }
}

export function renderEnding(run: Run): string {
  const { status, result, error } = run;
  const verdict = status === 'completed' ? (result?.outcome ?? status) : status;
  const cost = describeCost(spentByTree(run));
  const words = error ? `${error.message} (${error.code})` : (result?.summary ?? '');
  return `\n${paint(verdict === 'achieved' ? 'green' : 'red', verdict)} ${paint('dim', `(${cost})`)}\n${plain(words)}`;
}
