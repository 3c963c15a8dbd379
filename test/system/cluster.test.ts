import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { createClient } from '../../src/client/index.ts';
import { onPath } from '../../src/core/workspace/programs.ts';
import { createApp } from '../support/app.ts';
import { apiOf, isHealthy, startCluster, workerOf } from '../support/cluster.ts';
import { startGateway } from '../support/gateway.ts';
import { eventually, freePort, needs } from '../support/helpers.ts';
import { call, callTool, complete, gate } from '../support/model.ts';
import { startOutside } from '../support/outside.ts';
import { DATABASE_PASSWORD, hasPostgres } from '../support/postgres.js';

const send = (text) => callTool('outside/send', { text });

async function expectLiveText(app, client) {
  const [listening, held] = [gate(), gate()];
  const run = await app.begin([
    () => listening.opened.then(() => ({ ...complete(), text: 'Live.', hold: held.opened })),
  ]);
  const stored = [];
  for await (const event of client.follow(run.id)) {
    listening.open();
    if (event.seq) stored.push(event);
    else if (event.data.text.includes('Live')) held.open();
  }
  expect(stored).toEqual(await app.events(run));
}

describe('the two halves on one machine, with SQLite and the embedded Temporal', () => {
  let app, api, worker, gateway;
  beforeAll(async () => {
    app = await createApp({ settings: { concurrency: 3 }, env: { DATABASE_URL: undefined } });
    [api, worker] = [apiOf(app), await workerOf(app)];
    await Promise.all([api.start(), worker.start()]);
  });
  afterAll(async () => {
    await Promise.all([api.kill(), worker.kill()]);
    gateway?.stop();
    await app.stop();
  });

  test("the API streams the worker's text live", () => expectLiveText(app, api.client));

  test("a worker keeps to its concurrency, and one user's long calls and backlog do not hold up another's goal", async () => {
    await app.call('users.create', { name: 'light' });
    const { token } = await app.call('tokens.create', { user: 'light' });
    const busy = gate();
    let asked = 0;
    const reply = async () => {
      asked += 1;
      await busy.opened;
      return complete();
    };
    const isBehindTheOthers = ({ id }) => app.until({ id }, 'running', { patient: true });

    const backlog = await Promise.all(Array.from({ length: 30 }, () => app.begin([reply])));
    await Promise.all(backlog.map(isBehindTheOthers));
    await eventually('all slots but one in use', () => asked >= 2);
    const { goal } = app.model.script([complete()]);
    await app.until(await createClient({ url: app.url, token }).call('runs.create', { goal }), 'completed');
    expect(asked).toBe(2);

    const cancelled = backlog.splice(
      backlog.findIndex(({ requests }) => requests.length === 0),
      1,
    )[0];
    await app.call('runs.cancel', { id: cancelled.id });
    await app.until(cancelled, 'cancelled');

    busy.open();
    await Promise.all(backlog.map((run) => app.until(run, 'completed')));
    expect(asked).toBe(29);
  });

  test('what cannot share the home, or reach its store or its Temporal, says so in one line', async () => {
    const [port, closed] = [String(await freePort()), await freePort()];
    const external = { TEMPORAL_ADDRESS: `127.0.0.1:${app.temporalPort}` };
    const attempts = [
      { args: ['serve', '--port', port], cause: /Another Dogged server is using/ },
      { env: { DATABASE_URL: 'mysql://127.0.0.1/dogged' }, cause: /DATABASE_URL must look like/ },
      { env: { DATABASE_URL: `postgres://a:hunter2@127.0.0.1:${closed}/b` }, cause: /PostgreSQL at .*ECONNREFUSED/ },
      { env: { ...external, TEMPORAL_NAMESPACE: 'nowhere' }, cause: /Temporal at .*nowhere/ },
      { env: { ...external, TEMPORAL_TLS_CLIENT_CERT_PATH: 'gone.pem' }, cause: /Temporal's configuration.*gone\.pem/ },
      { own: ['--workspace', `${app.root}/other`], cause: /The workspace \(.*other\) is not/ },
      {
        own: ['--home', `${app.root}/own`, '--temporal-port', `${app.temporalPort}`],
        cause: /The home \(.*own\) is not/,
      },
    ];
    for (const { args = ['worker'], own = [], env, cause } of attempts) {
      const folders = ['--home', app.home, '--workspace', app.workspace, ...own];
      const { exitCode, stderr } = await app.cli([...args, ...folders], { env: { ...app.env, ...env } });
      expect([exitCode, stderr.split('\n')]).toEqual([1, [expect.stringMatching(cause)]]);
      expect(stderr).not.toContain('hunter2');
    }
  });

  if (needs('openssl', onPath('openssl', process.env))) {
    test('a worker reaches Temporal over TLS with an API key', async () => {
      gateway = await startGateway({ folder: app.root, port: app.temporalPort, apiKey: 'temporal-key-0123456789' });
      await worker.kill('SIGTERM');
      Object.assign(app.env, gateway.env);
      await worker.start();
      expect((await app.run([complete()])).final.result.outcome).toBe('achieved');
    });
  }
});

if (needs('PostgreSQL', hasPostgres)) {
  describe('two APIs and two workers on PostgreSQL', () => {
    let outside, cluster, app;
    beforeAll(async () => {
      outside = await startOutside();
      cluster = await startCluster({ settings: outside.settings() });
      app = cluster.app;
    });
    afterAll(async () => {
      outside.stop();
      await cluster?.stop();
    });

    /** Starts a run whose effect stays under way until the gate is opened. */
    async function beginEffect(text) {
      const effect = gate();
      outside.answer = () => effect.opened;
      const run = await app.begin([send(text), complete()]);
      await app.approve((await app.approvals(run))[0]);
      await eventually('the effect to begin', () => outside.timesSent(text));
      return Object.assign(run, { finishEffect: effect.open });
    }

    async function expectEffectOnce(run, text) {
      await app.until(run, 'completed');
      expect([outside.timesSent(text), run.requests[1].heard]).toEqual([1, expect.stringMatching(/^ok/)]);
    }

    test('one Idempotency-Key sent to both APIs at once makes one token', async () => {
      const send = ({ client }) => client.call('tokens.create', { label: 'twice' }, { idempotencyKey: 'twice' });
      const [first, ...rest] = await Promise.all([...cluster.apis, ...cluster.apis].map(send));
      expect(rest).toEqual([first, first, first]);
      expect((await cluster.app.call('tokens.list')).data.filter(({ label }) => label === 'twice')).toHaveLength(1);
    });

    test('one API streams, live, a run that the other took', () => expectLiveText(app, cluster.apis[1].client));

    test('runs that edit one file from both workers lose no edit', async () => {
      app.write('list.md', 'END');
      const lines = Array.from({ length: 16 }, (_, index) => `line ${index}`);
      const append = (line) => call('edit_file', { path: 'list.md', old: 'END', new: `${line}\nEND` });
      await Promise.all(lines.map((line) => app.run([append(line), complete()])));
      expect(app.read('list.md').split('\n').sort()).toEqual([...lines, 'END'].sort());
    });

    test('a lost database gives 503, and delays a reply and an effect without losing either', async () => {
      const sending = await beginEffect('during the outage');
      const reply = gate();
      const thinking = await app.begin([{ ...complete(), hold: reply.opened }]);
      await eventually('the model call', () => thinking.requests.length);

      await cluster.postgres.kill();
      await eventually('an unhealthy API', async () => !(await isHealthy(app.url)));
      const refusal = await app.http('POST', '/v1/runs', { goal: 'Not now.' });
      expect([refusal.status, refusal.json().code]).toEqual([503, 'unavailable']);
      reply.open();
      sending.finishEffect();
      await thinking.requests[0].closed;

      await cluster.postgres.start();
      await Promise.all(cluster.members.map((each) => each.ready()));
      await expectEffectOnce(sending, 'during the outage');
      await app.until(thinking, 'completed');
      expect(thinking.requests).toHaveLength(1);
      for (const { output } of cluster.members) expect(output).not.toContain(DATABASE_PASSWORD.slice(3));
    });

    test('SIGTERM hands a model call to another worker at once, and waits for an effect', async () => {
      const [leaving, relieving] = cluster.workers;
      expect(await relieving.kill('SIGTERM')).toBe(0);
      const sending = await beginEffect('during the deploy');
      const thinking = await app.begin([({ attempt }) => ({ ...complete(), hold: attempt === 1 && gate().opened })]);
      await eventually('the model call', () => thinking.requests.length);
      await relieving.start();

      const exit = leaving.kill('SIGTERM');
      await app.until(thinking, 'completed');
      await eventually('word of what it waits for', () => leaving.output.includes(`outside/send in ${sending.id}`));
      sending.finishEffect();
      expect(await exit).toBe(0);
      await expectEffectOnce(sending, 'during the deploy');
    });
  });
}
