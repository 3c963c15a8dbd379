import { createServer, type IncomingMessage } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { createClient, Problem, startServer } from 'dogged';
import { z } from 'zod';
import { getOrders, refundOrder } from './tools.ts';

const { PORT = 3000, DOGGED_PORT = 4100, TEMPORAL_PORT = 7233 } = process.env;

const dogged = await startServer({
  home: process.env.DOGGED_HOME ?? join(homedir(), '.dogged-support'),
  workspace: join(import.meta.dirname, '..'),
  port: Number(DOGGED_PORT),
  temporalPort: Number(TEMPORAL_PORT),
  tools: [getOrders, refundOrder],
});
const client = createClient({ url: dogged.url as string, token: dogged.token });

const Ticket = z.object({ id: z.string(), customer: z.string(), text: z.string() });
const Reply = z.object({ id: z.string(), questionId: z.string(), text: z.string() });

async function answer(request: IncomingMessage): Promise<object> {
  if (request.method === 'POST' && request.url === '/tickets') {
    const { id, customer, text } = Ticket.parse(await json(request));
    const run = await client.call(
      'runs.create',
      // A scope is a wall: each customer has files and memories of their own.
      { agent: 'support', goal: text, scope: customer, metadata: { customer } },
      { idempotencyKey: id },
    );
    return { runId: run.id };
  }
  const runId = request.url?.split('/')[2] ?? '';
  if (request.method === 'POST') {
    const { id, questionId, text } = Reply.parse(await json(request));
    await client.call('runs.message', { id: runId, questionId, text }, { idempotencyKey: `${runId} ${id}` });
    return { runId };
  }
  const { status, approvals, question, result } = await client.call('runs.wait', { id: runId });
  return { status, approvals, question, answer: result?.data };
}

const service = createServer(async (request, response) => {
  response.setHeader('content-type', 'application/json');
  const body = await answer(request).catch((error) => {
    response.statusCode = error instanceof Problem ? error.status : 400;
    return { error: error.message };
  });
  response.end(JSON.stringify(body));
}).listen(Number(PORT), '127.0.0.1', () => {
  console.log(`Tickets: http://127.0.0.1:${PORT}/tickets`);
  console.log(`Console: ${dogged.signInUrl}`);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, async () => {
    service.close();
    await dogged.close();
  });
}
