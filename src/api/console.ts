import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import helmet from '@fastify/helmet';
import fastifyStatic from '@fastify/static';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { OWNER } from '../core/run/actor.ts';
import { Problem, validate } from '../core/run/problem.ts';
import { CONSOLE_SESSION } from '../core/run/sign-in.ts';
import { packaged } from '../core/workspace/packaged.ts';
import { hashOfToken, type Tokens } from '../features/users/index.ts';

const CODE_LASTS_MS = 3_600_000;

/** The console's own addresses. Any other stays the API's 404. */
const PAGES = ['/', '/inbox', '/runs', '/runs/*', '/workspace', '/workspace/*', '/quality', '/quality/*'];

export type SignInCode = ReturnType<typeof createSignInCode>;

/** Signs the owner in. Unlike a token it may be printed: it works once, soon expires, and dies with the process. */
export function createSignInCode(now: () => number = Date.now) {
  const code = randomBytes(18).toString('base64url');
  let validUntil = now() + CODE_LASTS_MS;
  return {
    code,
    redeem(given: string): boolean {
      if (now() >= validUntil || hashOfToken(given) !== hashOfToken(code)) return false;
      validUntil = 0;
      return true;
    },
  };
}

/** For every route. /docs and downloads put their own content security policy in place of this one. */
export async function setSecurityHeaders(app: FastifyInstance): Promise<void> {
  const [self, none] = [["'self'"], ["'none'"]];
  await app.register(helmet, {
    contentSecurityPolicy: {
      useDefaults: false,
      directives: {
        defaultSrc: none,
        scriptSrc: self,
        styleSrc: self,
        connectSrc: self,
        imgSrc: [...self, 'data:'],
        baseUri: none,
        formAction: none,
        frameAncestors: none,
      },
    },
    xFrameOptions: { action: 'deny' },
    // Dogged serves plain HTTP, so HSTS is left to the proxy that adds TLS.
    strictTransportSecurity: false,
  });
}

export async function serveConsole(app: FastifyInstance, signIn: SignInCode, tokens: Tokens): Promise<void> {
  const root = packaged('dist', 'console');
  // An asset's name holds a hash of its content.
  await app.register(fastifyStatic, { root: join(root, 'assets'), prefix: '/assets/', immutable: true, maxAge: '1y' });
  for (const page of PAGES) {
    app.get(page, (_, reply) => reply.sendFile('index.html', root, { immutable: false, maxAge: 0 }));
  }

  app.post('/sign-in', { bodyLimit: 1000 }, async ({ body }, reply) => {
    const { code } = validate(z.strictObject({ code: z.string() }), body);
    if (!signIn.redeem(code)) {
      throw new Problem('unauthorized', 'This sign-in link has been used, or has expired.', {
        status: 401,
        hint: 'Paste a token instead, or restart the server for a new link.',
      });
    }
    const token = await tokens.issue({ user: OWNER.user, ...CONSOLE_SESSION });
    return reply.code(201).header('cache-control', 'no-store').send(token);
  });
}
