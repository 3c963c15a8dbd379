import type { FastifyBaseLogger, FastifyError } from 'fastify';
import { RetryLater } from '../run/lease.ts';
import { codeOf, conflict, isDiskFull, Problem } from '../run/problem.ts';

function asProblem(error: FastifyError | Problem): Problem | undefined {
  if (error instanceof Problem) return error;
  if (error instanceof RetryLater || isDiskFull(error))
    return new Problem('unavailable', 'The store is out of reach or the disk is full. Try again shortly.', {
      status: 503,
    });
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return new Problem('too_large', 'A request may be 32 MB at most.', { status: 413 });
  if (['ENOTDIR', 'EEXIST', 'EISDIR'].includes(error.code))
    return new Problem('bad_path', 'path: a file and a folder would share a name.');
  if (error.code === 'ENOENT') return conflict('file_changed', 'A file went away while it was in use. Try again.');
  const status = error.statusCode ?? 500;
  return status < 500 ? new Problem('invalid_request', error.message, { status }) : undefined;
}

/** What a caller is told of an error. What is unexpected goes to the log instead. */
export function problemOf(error: Error, log: Pick<FastifyBaseLogger, 'error'>): Problem {
  const known = asProblem(error as FastifyError);
  // ENOENT is logged too, because the missing file may be one of Dogged's own.
  if (!known || codeOf(error) === 'ENOENT') log.error({ err: error }, 'A request failed.');
  return (
    known ?? new Problem('internal_error', "Something went wrong. The server's log has the cause.", { status: 500 })
  );
}
