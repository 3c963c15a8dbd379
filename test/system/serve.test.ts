import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { createClient } from '../../src/client/index.ts';
import { startApp } from '../support/app.ts';
import { eventually, freePort, scratchFolder } from '../support/helpers.ts';

let app;
let client;
beforeAll(async () => {
  app = await startApp({
    env: {
      ANTHROPIC_API_KEY: undefined,
      ANTHROPIC_BASE_URL: undefined,
      DOGGED_TOKEN: undefined,
      DATABASE_URL: undefined,
    },
  });
  client = createClient({ url: app.url, token: readFileSync(join(app.home, 'token'), 'utf8').trim() });
});
afterAll(() => app.stop());

test('the first start makes a private token, and prints the demo command but not the token', async () => {
  await eventually('the greeting', () => app.output.includes('--agent demo'));
  expect(statSync(join(app.home, 'token')).mode & 0o077).toBe(0);
  expect(app.output).not.toContain(readFileSync(join(app.home, 'token'), 'utf8').trim());
});

test('with no key a real agent gets a 503 that names the variable', async () => {
  await expect(client.call('runs.create', { goal: 'x' })).rejects.toMatchObject({
    status: 503,
    message: expect.stringContaining('ANTHROPIC_API_KEY'),
  });
});

test.each([
  ['approve', 0, /✓ write_file[^]*achieved/],
  ['deny', 1, /✗ write_file[^]*blocked/],
])('the demo plays through the real tools, and on %s the command exits with %d', async (decision, exitCode, ending) => {
  const following = app.cli(['run', 'Turn my notes into a weekly report', '--agent', 'demo', '--home', app.home]);
  const { id, input } = await eventually('the approval', async () => (await client.call('approvals.list', {})).data[0]);
  await client.call('approvals.decide', { id, decision });
  const result = await following;
  expect(result.stdout).toMatch(/Scripted demo[^]*billing\.md[^]*\+# Weekly report/);
  expect(result.stdout).toMatch(ending);
  expect([result.exitCode, app.has(input.path)]).toEqual([exitCode, decision === 'approve']);
});

test('what stops a start is explained in one line', async () => {
  const [home, broken, port] = [scratchFolder(), scratchFolder(), String(await freePort())];
  writeFileSync(join(broken, 'dogged.yaml'), 'modles: {}');
  const attempts = [
    [['--port', port], /Another Dogged server is using/],
    [['--home', home], /Port \d+ is already in use\..*--port/],
    [['--home', home, '--port', port], /Port \d+ is already in use\..*--temporal-port/],
    [['--home', join(app.workspace, 'home')], /inside the workspace/],
    [['--home', broken, '--port', port], /dogged\.yaml: .*modles/],
  ];
  for (const [args, explanation] of attempts) {
    const { exitCode, stderr } = await app.cli([...app.serveArgs, ...args]);
    expect([exitCode, stderr.split('\n')]).toEqual([1, [expect.stringMatching(explanation)]]);
  }
});
