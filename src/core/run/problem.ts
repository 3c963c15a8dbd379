import type { z } from 'zod';

interface ProblemOptions {
  /** The HTTP status where the problem answers a request. Default 400. */
  status?: number;
  /** What to try next. */
  hint?: string;
  /** Machine-readable facts, sent as extra members of the problem document. */
  details?: Record<string, unknown>;
}

/**
 * A failure that is expected and explained. The API answers it with a problem document, a tool call with an
 * error result, the command line with one line, and a turn by failing the run. It is never retried.
 */
export class Problem extends Error {
  readonly code: string;
  readonly status: number;
  readonly hint: string | undefined;
  readonly details: Record<string, unknown> | undefined;

  constructor(code: string, message: string, { status = 400, hint, details }: ProblemOptions = {}) {
    super(message);
    this.name = 'Problem';
    this.code = code;
    this.status = status;
    this.hint = hint;
    this.details = details;
  }
}

export function notFound(noun: string, name: string, hint?: string): Problem {
  return new Problem('not_found', `There is no ${noun} ${JSON.stringify(name)}.`, { status: 404, hint });
}

export function conflict(code: string, message: string, options: ProblemOptions = {}): Problem {
  return new Problem(code, message, { ...options, status: 409 });
}

export function forbidden(message: string): Problem {
  return new Problem('forbidden', message, { status: 403 });
}

export function messageOf(error: unknown): string {
  return (error as Partial<Error> | undefined)?.message ?? String(error);
}

/** The `code` of a system or driver error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** For `catch`: ignores EEXIST and rethrows any other error. */
export function ifExists(error: unknown): void {
  if (codeOf(error) !== 'EEXIST') throw error;
}

/** For `catch`: turns a `Problem` into undefined and rethrows any other error. */
export function ifProblem(error: unknown): undefined {
  if (error instanceof Problem) return undefined;
  throw error;
}

export function isDiskFull(error: unknown): boolean {
  return ['ENOSPC', 'EDQUOT'].includes(codeOf(error) ?? '');
}

/** Parses a value, or throws a problem that names each wrong field, and `source` where it came from a file. */
export function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, source?: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const errors = parsed.error.issues
    .slice(0, 10)
    .map(({ path, message }) => ({ field: path.join('.'), message: message.slice(0, 300) }));
  const text = errors.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join('; ');
  if (source) throw invalidFile(source, text);
  throw new Problem('invalid_input', text, { details: { errors } });
}

export function invalidFile(path: string, cause: string): Problem {
  return new Problem('invalid_file', `${path}: ${cause}`, { status: 422 });
}
