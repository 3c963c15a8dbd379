import { unwrapCall } from '../core/run/conversation.ts';
import type { Block, DataOf, RunEvent } from '../core/run/events.ts';
import { stringifyJson } from '../core/run/json.ts';
import { renderResult } from '../core/run/results.ts';
import { count } from '../core/run/text.ts';
import { promptTokens, type Usage } from '../core/run/usage.ts';
import { type RecordedRun, stepsOf, type Trajectory } from '../features/history/trajectory.ts';
import { renderEnding, renderEvent } from './render.ts';
import { paint, plain } from './terminal.ts';

/** Where they are given, long results are shown whole instead of as the model saw them. */
type Wholes = Trajectory['attachments'] | undefined;

const indent = (text: string): string => plain(text).replace(/^/gm, '    ');
const titled = (title: string, text: string): string => `${paint('cyan', title)}\n${indent(text)}`;
const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

function cost(usage: Usage): string {
  const tokens = `${count(promptTokens(usage), 'token')} in (${usage.cacheReadTokens} cached), ${usage.outputTokens} out`;
  return `${duration(usage.ms)}, ${tokens}, ${usage.usd.toFixed(4)} USD`;
}

function renderBlock(block: Block): string | undefined {
  if (block.type === 'text') return plain(String(block.text));
  if (block.type === 'thinking')
    return block.thinking ? paint('dim', `Thinking: ${block.thinking as string}`) : undefined;
  if (block.type !== 'tool_use') return undefined;
  const { tool, input = {} } = unwrapCall(block);
  return titled(`Calls ${tool}`, stringifyJson(input, 2));
}

function renderFinished(result: DataOf<'tool.finished'>, wholes: Wholes): string {
  const text = wholes?.get(result.whole ?? '')?.content ?? result.text;
  return [
    paint(result.status === 'ok' ? 'green' : 'red', `Result of ${result.tool} (${duration(result.ms)})`),
    indent(renderResult({ ...result, text })),
    ...(result.media ?? []).map(({ mediaType }) => indent(`[${mediaType}]`)),
    ...(result.changes ?? []).map(({ path }) => paint('dim', `    changed ${path}`)),
  ].join('\n');
}

/** All that the model saw or decided, in full. The rest reads as it does in a live run. */
function renderRecorded(event: RunEvent, wholes: Wholes): string | undefined {
  const { type, at, data } = event;
  switch (type) {
    case 'run.created':
      return titled('Goal', data.goal);
    case 'run.briefed':
      return [
        titled('System prompt', data.system),
        titled('Tools', data.tools.map(({ name }) => name).join(', ')),
        titled('Told before the goal', data.opening),
      ].join('\n');
    case 'model.replied': {
      const heading = `${paint('bold', `Turn ${data.turn}`)} ${paint('dim', `${at}, ${data.model}, ${cost(data.usage)}`)}`;
      return [heading, ...data.content.flatMap((block) => renderBlock(block) ?? [])].join('\n');
    }
    case 'model.discarded':
      return paint('yellow', `! A reply was discarded: ${data.reason} (${cost(data.usage)})`);
    case 'model.consulted':
      return titled(`Asked ${data.model} for: ${data.purpose} (${cost(data.usage)})`, data.text);
    case 'tool.started':
      return undefined;
    case 'tool.finished':
      return renderFinished(data, wholes);
    case 'approval.decided':
      return renderEvent(event) + (data.input ? `\n${titled('With this input', stringifyJson(data.input, 2))}` : '');
    case 'notice.sent':
      return titled('Told', data.text);
    case 'context.compacted':
      return titled(`Turns before ${data.keptFromTurn} were replaced by (${cost(data.usage)})`, data.recap);
    case 'run.rewound':
      return titled(`Rewound to the end of turn ${data.afterTurn}`, data.notice);
    case 'run.forked':
      return titled(`Forked from ${data.from} after turn ${data.afterTurn}`, data.notice ?? '');
    default:
      return renderEvent(event);
  }
}

function pagesOfRun({ run, events }: RecordedRun, wholes: Wholes): (() => string)[] {
  const title = paint('bold', `${run.id}: ${run.agent}${run.parentId ? `, a sub-agent of ${run.parentId}` : ''}`);
  return stepsOf(events).map((step, index, steps) => () => {
    const parts = [
      index === 0 && title,
      step.abandoned && paint('yellow', 'A rewind later abandoned this turn.'),
      ...step.events.map((event) => renderRecorded(event, wholes)),
      index === steps.length - 1 && renderEnding(run),
    ];
    return `${parts.filter(Boolean).join('\n')}\n`;
  });
}

/** A page for each step of the run, then of each sub-agent. Each is rendered when it is shown. */
export function pagesOf({ runs, attachments }: Trajectory, { whole = false }): (() => string)[] {
  return runs.flatMap((recorded) => pagesOfRun(recorded, whole ? attachments : undefined));
}
