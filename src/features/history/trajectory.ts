// The trajectory file. The console reads it too, so nothing here needs Node.
import { z } from 'zod';
import { EventData, RunEvent } from '../../core/run/events.ts';
import { parseJson, stringifyJson } from '../../core/run/json.ts';
import { invalidFile, validate } from '../../core/run/problem.ts';
import type { ToolResult } from '../../core/run/results.ts';
import { abandonedBy } from '../../core/run/rewind.ts';
import { OwnRun, type Run } from '../../core/run/run.ts';
import { withTreeTotals } from '../../core/run/tree.ts';

export const TRAJECTORY_FORMAT = 'dogged-trajectory';
export const TRAJECTORY_VERSION = 1;

const Header = z.object({ format: z.literal(TRAJECTORY_FORMAT), version: z.int().positive() });
const Typed = z.object({ type: z.string() });
const OpensRun = z.object({ run: OwnRun });
const Attachment = z.object({ name: z.string(), encoding: z.enum(['utf8', 'base64']), content: z.string() });
type Attachment = z.infer<typeof Attachment>;

export type TrajectoryLine =
  | (z.infer<typeof Header> & { type: 'trajectory'; exportedAt: string; run: Run })
  | { type: 'subagent'; run: Run }
  | (Attachment & { type: 'attachment' })
  | RunEvent
  | { type: 'end' };

export interface RecordedRun {
  run: Run;
  events: RunEvent[];
}

export interface Trajectory {
  /** The run, then its sub-agents. */
  runs: RecordedRun[];
  attachments: Map<string, Attachment>;
}

export function attachmentsOf({ whole, media = [] }: ToolResult): string[] {
  return [...(whole ? [whole] : []), ...media.map(({ attachment }) => attachment)];
}

/** Escapes three characters that JSON allows in a string but that some readers treat as line ends. */
export function writeLine(line: TrajectoryLine): string {
  const escaped = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${stringifyJson(line).replace(/[\u0085\u2028\u2029]/g, escaped)}\n`;
}

function parseLine(line: string): unknown {
  try {
    return parseJson(line);
  } catch {
    return undefined;
  }
}

function checkHeader(line: string | undefined, source: string): void {
  if (line === undefined) throw invalidFile(source, 'the file is empty.');
  const header = Header.safeParse(parseLine(line)).data;
  if (!header) {
    throw invalidFile(
      source,
      'it does not begin with the header of a Dogged trajectory, which is JSON Lines in UTF-8.',
    );
  }
  if (header.version > TRAJECTORY_VERSION) {
    throw invalidFile(source, `its format is version ${header.version}, from a newer Dogged. Upgrade to read it.`);
  }
}

/** Reads a trajectory file, or throws a `Problem` that says what is wrong with it, and where. */
export function readTrajectory(text: string, source = 'The trajectory'): Trajectory {
  // Trimming also takes off a byte order mark and a carriage return.
  const lines = text
    .split('\n')
    .map((line, index) => ({ line: line.trim(), number: index + 1 }))
    .filter(({ line }) => line !== '');
  checkHeader(lines[0]?.line, source);
  if (Typed.safeParse(parseLine(lines.at(-1)?.line ?? '')).data?.type !== 'end') {
    throw invalidFile(source, `the file is cut short, or has more after its end, at line ${lines.at(-1)?.number}.`);
  }

  const runs: { run: OwnRun; events: RunEvent[] }[] = [];
  const attachments = new Map<string, Attachment>();
  let seq = 0;
  for (const { line, number } of lines) {
    const where = `${source}, line ${number}`;
    const value = parseLine(line);
    if (value === undefined) throw invalidFile(where, 'it is not JSON.');
    const { type } = validate(Typed, value, where);
    const current = runs.at(-1);
    if (!current || ['trajectory', 'subagent', 'end'].includes(type)) {
      if (current && seq !== current.run.seq) throw invalidFile(where, `event ${seq + 1} is missing before it.`);
      if (type !== 'end') runs.push({ run: validate(OpensRun, value, where).run, events: [] });
      seq = 0;
    } else if (type === 'attachment') {
      const attachment = validate(Attachment, value, where);
      attachments.set(attachment.name, attachment);
    } else {
      seq += 1;
      if ((value as RunEvent).seq !== seq) throw invalidFile(where, `event ${seq} should be here.`);
      // A later release may add types of event without changing the format.
      if (Object.hasOwn(EventData, type)) current.events.push(validate(RunEvent, value, where));
    }
  }
  // The totals are recomputed, because a file has all of a run's sub-agents but may lack their totals.
  const tree = runs.map(({ run }) => run);
  return { runs: runs.map(({ run, events }) => ({ run: withTreeTotals(run, tree), events })), attachments };
}

/** A reply and the events up to the next reply, or the events before the first reply. */
export interface ReplayStep {
  events: RunEvent[];
  abandoned: boolean;
}

export function stepsOf(events: RunEvent[]): ReplayStep[] {
  const isAbandoned = abandonedBy(events.filter((event) => event.type === 'run.rewound'));
  const steps: ReplayStep[] = [];
  for (const event of events) {
    if (event.type === 'model.replied' || steps.length === 0)
      steps.push({ events: [], abandoned: isAbandoned(event.seq) });
    steps.at(-1)?.events.push(event);
  }
  return steps;
}
