import swagger from '@fastify/swagger';
import swaggerUi from '@fastify/swagger-ui';
import Fastify, { type FastifyBaseLogger, type FastifyInstance } from 'fastify';
import type { Core } from '../core/core.ts';
import type { Contributions } from '../core/feature.ts';
import { stringifyJson } from '../core/run/json.ts';
import { notFound, Problem } from '../core/run/problem.ts';
import { type Authenticate, accessSettings, tokenQueries } from '../features/users/index.ts';
import { requireToken } from './auth.ts';
import { type SignInCode, serveConsole, setSecurityHeaders } from './console.ts';
import { parseBody } from './input.ts';
import { openApiDocument } from './openapi.ts';
import { sendProblem } from './problems.ts';
import { routeOperation } from './routes.ts';

export interface ApiOptions {
  core: Core;
  authenticate: Authenticate;
  signIn: SignInCode;
  /** Rejects while the server cannot accept a run. */
  checkHealth: () => Promise<unknown>;
  contributions: Contributions[];
}

export async function createApi(options: ApiOptions): Promise<FastifyInstance> {
  const { core, authenticate, signIn, checkHealth, contributions } = options;
  const { operations } = core;
  const app = Fastify({
    loggerInstance: core.log.child({}, { level: 'warn' }) as FastifyBaseLogger,
    bodyLimit: 32 * 2 ** 20,
    forceCloseConnections: true,
    // A start on a busy or stalled machine is slow, and must not fail for that.
    pluginTimeout: 0,
    frameworkErrors: sendProblem,
    routerOptions: { maxParamLength: 2000 },
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, async (_: unknown, bytes: Buffer) => parseBody(bytes));
  app.setReplySerializer((payload) => stringifyJson(payload));
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(({ method, url }) => {
    throw notFound('route', `${method} ${url.split('?')[0]}`, 'The routes are listed at /docs.');
  });

  await setSecurityHeaders(app);
  await serveConsole(app, signIn, tokenQueries(core.store));

  app.get('/healthz', async () => {
    await checkHealth().catch(() =>
      Promise.reject(new Problem('unavailable', 'The store cannot be written to.', { status: 503 })),
    );
    return { status: 'ok' };
  });

  const document = openApiDocument(operations);
  app.get('/openapi.json', async () => document);
  await app.register(swagger, { mode: 'static', specification: { document: document as never } });
  await app.register(swaggerUi, {
    routePrefix: '/docs',
    staticCSP: true,
    theme: { title: 'Dogged API' },
    uiConfig: { layout: 'BaseLayout' },
  });

  await app.register(async (guarded) => {
    const callerOf = await requireToken(guarded, authenticate, accessSettings(core));
    for (const operation of operations) routeOperation(guarded, operation, core, callerOf);
    for (const feature of contributions) feature.routes?.(guarded, callerOf);
    const routes = Object.fromEntries(operations.map(({ name, route }) => [name, route]));
    guarded.get('/v1', async () => ({ routes }));
  });
  return app;
}
