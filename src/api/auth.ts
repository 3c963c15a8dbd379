import type { FastifyInstance, FastifyRequest } from 'fastify';
import type { Caller } from '../domain/actor.ts';
import { Problem } from '../domain/problem.ts';

export type Authenticate = (token: string) => Promise<Caller | undefined>;

/** Guards every route of `app`, before any body is read. Returns the way to learn who made a request. */
export function requireToken(app: FastifyInstance, authenticate: Authenticate): (request: FastifyRequest) => Caller {
  app.decorateRequest('caller');
  app.addHook('onRequest', async (request) => {
    const token = /^Bearer +(\S+) *$/i.exec(request.headers.authorization ?? '')?.[1];
    const caller = token && (await authenticate(token));
    if (!caller) {
      throw new Problem(
        'unauthorized',
        token ? 'The token is not valid.' : 'Send a token, as "Authorization: Bearer TOKEN".',
        {
          status: 401,
          hint: 'The owner\'s is DOGGED_TOKEN, or else in the file "token" in the server\'s home.',
        },
      );
    }
    request.setDecorator('caller', caller);
  });
  return (request) => request.getDecorator<Caller>('caller');
}
