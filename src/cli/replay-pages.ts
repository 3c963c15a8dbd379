import { unwrapCall } from '../core/run/conversation.ts';
import { describeEvent } from '../core/run/describe-event.ts';
import type { Block, DataOf, EventType, RunEvent } from '../core/run/events.ts';
import { stringifyJson } from '../core/run/json.ts';
import { renderResult } from '../core/run/results.ts';
import { count } from '../core/run/text.ts';
import { promptTokens, type Usage } from '../core/run/usage.ts';
import { type RecordedRun, stepsOf, type Trajectory } from '../features/history/trajectory.ts';
import { renderEnding, renderEvent } from './render.ts';
import { paint, plain } from './terminal.ts';

/** Where they are given, long results are shown whole instead of as the model saw them. */
type Wholes = Trajectory['attachments'] | undefined;

/** The events whose detail a model saw or wrote, so that a replay shows all of it. */
const IN_FULL: EventType[] = ['run.created', 'run.rewound', 'notice.sent', 'model.consulted', 'context.compacted'];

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
  const { text = '', detail = '' } = describeEvent(event) ?? {};
  const heading = 'usage' in data ? `${text} (${cost(data.usage)})` : text;
  if (type === 'run.forked') return titled(`${text} The original is ${data.from}.`, detail);
  if (IN_FULL.includes(type)) return titled(heading, detail);
  if (type === 'run.briefed') {
    const tools = data.tools.map(({ name }) => name).join(', ');
    return [titled(text, detail), titled('Tools', tools), titled('Told before the goal', data.opening)].join('\n');
  }
  if (type === 'model.replied') {
    const facts = paint('dim', `${at}, ${data.model}, ${cost(data.usage)}`);
    return [`${paint('bold', text)} ${facts}`, ...data.content.flatMap((block) => renderBlock(block) ?? [])].join('\n');
  }
  if (type === 'model.discarded') return paint('yellow', `! ${heading}`);
  if (type === 'tool.finished') return renderFinished(data, wholes);
  if (type === 'approval.decided' && data.input) {
    return `${renderEvent(event)}\n${titled('With this input', stringifyJson(data.input, 2))}`;
  }
  return type === 'tool.started' ? undefined : renderEvent(event);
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
