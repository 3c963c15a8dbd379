import { type Logger, pino } from 'pino';
import { parseJson, stringifyJson } from '../core/run/json.ts';
import { redactValue } from '../core/run/redaction.ts';
import type { Redact } from '../core/run/text.ts';
import { traceIdOf } from '../core/run/trace.ts';

/** A line about a run also names its trace. */
const mixin = ({ runId }: { runId?: unknown }): object =>
  typeof runId === 'string' ? { traceId: traceIdOf(runId) } : {};

/** JSON lines on standard error, with secrets taken out. */
export function createLog(redact: Redact, level = 'info'): Logger {
  const streamWrite = (line: string): string => `${stringifyJson(redactValue(parseJson(line), redact))}\n`;
  return pino(
    { level, mixin, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, hooks: { streamWrite } },
    // A log on a full disk loses lines, and does not end the process.
    pino.destination({ fd: 2, sync: true, maxLength: 2 ** 20 }).on('error', () => {}),
  );
}
