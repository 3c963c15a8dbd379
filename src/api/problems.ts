import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { problemOf } from '../core/operations/errors.ts';
import type { Problem } from '../core/run/problem.ts';

/** Answers any error with an RFC 9457 problem document. */
export function sendProblem(error: FastifyError | Problem, request: FastifyRequest, reply: FastifyReply): void {
  const { status, code, message, hint, details } = problemOf(error, request.log);
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (code === 'unavailable' || code === 'temporal_unreachable') reply.header('retry-after', 1);
  const detail = hint ? `${message} ${hint}` : message;
  reply
    .code(status)
    .type('application/problem+json')
    .send({ type: 'about:blank', title: STATUS_CODES[status], status, code, detail, ...details });
}
