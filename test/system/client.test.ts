// What lies between a client and its server: proxies, other servers and broken connections.
import { expect, test } from '@jest/globals';
import { createClient, Problem } from '../../src/client/index.ts';
import { freePort } from '../support/helpers.ts';
import { useReceiver } from '../support/receiver.ts';

const answer = (type, body) => (response) => response.writeHead(200, { 'content-type': type }).end(body);
const json = (value) => answer('application/json', JSON.stringify(value));
const stream = (...events) =>
  answer('text/event-stream', events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
const status = (seq, name) => ({ seq, type: 'run.status', data: { status: name } });

const server = await useReceiver({
  '/v1': json({
    routes: {
      'runs.message': 'POST /v1/runs/:id/messages',
      'runs.get': 'GET /v1/runs/:id',
      'runs.stream': 'GET /v1/runs/:id/stream',
    },
  }),
  '/website/v1': answer('text/html', '<h1>Sign in</h1>'),
  '/v1/runs/cut': (response) =>
    response.writeHead(200, { 'content-type': 'application/json' }).write('{"id":', () => response.destroy()),
  '/v1/runs/away/messages': (response) => response.writeHead(503).end(),
  '/v1/runs/there/messages': json({}),
  '/v1/runs/proxied': json({ status: 'completed', seq: 2 }),
  '/v1/runs/proxied/stream': (response, { url }) => {
    const after = Number(url.split('after=')[1]);
    stream(...[status(1, 'running'), status(2, 'completed')].slice(after, after + 1))(response);
  },
});
const client = createClient({ url: server.url, token: 'token' });

test('an automatic key is kept only for the retry of a change that got no answer', async () => {
  const keyed = createClient({ url: server.url, token: 'token', automaticKeys: true });
  for (const id of ['away', 'away', 'there', 'there', 'away'])
    await keyed.call('runs.message', { id, text: 'Hello.' }).catch(() => {});
  const keysAt = (id) => server.at(`/v1/runs/${id}/messages`).map(({ headers }) => headers['idempotency-key']);
  const [first, retry, ...others] = [...keysAt('away'), ...keysAt('there')];
  expect(retry).toBe(first);
  expect(new Set([first, ...others]).size).toBe(4);
});

test('a stream that is closed early, however cleanly, is taken up again', async () => {
  const heard = async (after) => {
    const seqs = [];
    for await (const { seq } of client.follow('proxied', { after })) seqs.push(seq);
    return seqs;
  };
  expect([await heard(0), await heard(2)]).toEqual([[1, 2], []]);
});

test('every failure is a problem that gives its cause', async () => {
  const get = (options) => createClient({ url: server.url, token: 'token', ...options }).call('runs.get', { id: 'a' });
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  for (const [attempt, code, cause] of [
    [() => get({ url: nowhere }), 'unreachable', /ECONNREFUSED/],
    [() => get({ url: `${server.url}/website` }), 'unexpected_answer', /text\/html/],
    [() => get({ token: 'secret…' }), 'invalid_input', /^The header authorization has a character/],
    [() => client.call('runs.get', { id: 'cut' }), 'unreachable', /broke off/],
    [() => client.call('runs.get', {}), 'invalid_input', /^id: /],
    [() => client.call('runs.stream', { id: 'proxied' }), 'unexpected_answer', /event-stream/],
  ]) {
    const error = await attempt().catch((thrown) => thrown);
    expect([error instanceof Problem, error.code, error.message]).toEqual([true, code, expect.stringMatching(cause)]);
  }
});
