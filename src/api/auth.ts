import { isDeepStrictEqual } from 'node:util';
import rateLimit from '@fastify/rate-limit';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { LRUCache } from 'lru-cache';
import type { Caller } from '../core/run/actor.ts';
import { Problem } from '../core/run/problem.ts';
import { count, TOKEN_SHAPE } from '../core/run/text.ts';
import type { AccessSettings, Authenticate } from '../features/users/index.ts';

type Limiter = ReturnType<FastifyInstance['createRateLimit']>;

const RECHECK_MS = 2000;

const callerOf = (request: FastifyRequest): Caller => request.getDecorator<Caller>('caller');

function unauthorized(token: string): Problem {
  const message = token ? 'The token is not valid.' : 'Send a token, as "Authorization: Bearer TOKEN".';
  const hint = 'The owner\'s is DOGGED_TOKEN, or else in the file "token" in the server\'s home.';
  return new Problem('unauthorized', message, { status: 401, hint });
}

/** Throws if the request exceeds the rate limit. The request is counted unless `increment` is false. */
async function limit(limiter: Limiter, reply: FastifyReply, what: string, increment = true): Promise<void> {
  const verdict = await limiter(reply.request, { increment });
  if (verdict.isAllowed || !verdict.isExceeded) return;
  const seconds = Math.max(verdict.ttlInSeconds, 1);
  reply.header('retry-after', seconds);
  throw new Problem('rate_limited', `The limit of ${count(verdict.max, what)} a minute is reached.`, {
    status: 429,
    hint: `Try again in ${count(seconds, 'second')}.`,
  });
}

/** Authenticates every route of `app` before its body is read. Returns a function that gives a request's caller. */
export async function requireToken(
  app: FastifyInstance,
  authenticate: Authenticate,
  { roles, failedSignInsPerMinute }: AccessSettings,
): Promise<(request: FastifyRequest) => Caller> {
  await app.register(rateLimit, { global: false, timeWindow: 60_000 });
  const failures = app.createRateLimit({ max: failedSignInsPerMinute });
  const requests = app.createRateLimit({
    keyGenerator: (request) => callerOf(request).user,
    max: (request) => roles[callerOf(request).role].requestsPerMinute,
  });
  const proven = new LRUCache<string, true>({ max: 10_000 });

  /**
   * A token that the operator chose might be guessable, so it is not checked after too many failures. Tokens that
   * Dogged made, or that have worked from this IP address, are always checked, so failures lock nobody else out.
   */
  async function signIn(token: string, reply: FastifyReply): Promise<Caller> {
    const attempt = `${reply.request.ip} ${token}`;
    const mayBeGuess = token.match(TOKEN_SHAPE)?.[0] !== token && !proven.get(attempt);
    if (mayBeGuess) await limit(failures, reply, 'failed sign-in', false);
    const caller = await authenticate(token);
    if (!caller) {
      await limit(failures, reply, 'failed sign-in');
      throw unauthorized(token);
    }
    if (mayBeGuess) proven.set(attempt, true);
    return caller;
  }

  /** Cuts a stream or a long download once its token is revoked or its rights change. The client then asks afresh. */
  function keepChecking(token: string, caller: Caller, { raw }: FastifyReply): void {
    const timer = setInterval(async () => {
      const now = await authenticate(token).catch(() => caller);
      if (!isDeepStrictEqual(now, caller)) raw.destroy();
      if (raw.destroyed) clearInterval(timer);
    }, RECHECK_MS).unref();
    raw.once('close', () => clearInterval(timer));
  }

  app.decorateRequest('caller');
  app.addHook('onRequest', async (request, reply) => {
    const token = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    const caller = await signIn(token, reply);
    request.setDecorator('caller', caller);
    await limit(requests, reply, 'request');
    if (caller.tokenId) keepChecking(token, caller, reply);
  });
  return callerOf;
}
