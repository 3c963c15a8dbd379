import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { API_KEY, createApp } from '../support/app.ts';
import { freePort, writeFiles } from '../support/helpers.ts';

let app;
afterEach(() => app.stop());

const folders = () => ['--home', app.home, '--workspace', app.workspace];
const project = {
  command: process.execPath,
  args: [resolve('examples/weekly-report/server/project.mjs'), 'sent.jsonl'],
};

/** The exit code, and each finding by its check. */
async function doctor(env = {}) {
  const args = ['doctor', '--json', ...folders(), '--temporal-port', String(app.temporalPort)];
  const { stdout, exitCode } = await app.cli(args, { env: { ...app.env, ...env } });
  return { exitCode, stdout, ...Object.fromEntries(JSON.parse(stdout).map((finding) => [finding.check, finding])) };
}
const fault = (detail) => ({ status: 'fault', detail: expect.stringMatching(detail), mend: expect.any(String) });
const ok = { status: 'ok' };

test('init overwrites nothing, and what it makes passes the doctor with no server', async () => {
  app = await createApp({ files: { 'context.md': 'Mine.' } });
  const { stdout } = await app.cli(['init', 'weekly-report', ...folders()]);
  expect([app.read('context.md'), app.has('agents/weekly-report.md')]).toEqual(['Mine.', true]);
  expect(stdout).toMatch(/kept .*context\.md/);
  expect(await doctor()).toMatchObject({
    exitCode: 0,
    server: { status: 'warning' },
    key: ok,
    temporal: ok,
    agents: ok,
    'mcp project': ok,
  });

  writeFiles(app.home, { 'dogged.yaml': '# Mine.' });
  expect((await app.cli(['init', 'weekly-report', ...folders()])).stdout).toContain('See that');
  expect(readFileSync(join(app.home, 'dogged.yaml'), 'utf8')).toBe('# Mine.');
  expect(await app.cli(['init', '../src'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('cv-screening'),
  });
});

test('doctor reports every fault at once, with its mend and without the key, and creates nothing', async () => {
  app = await createApp({ files: { 'agents/bad.md': '---\nmodle: fast\n---\nHi.' }, settings: { modles: {} } });
  const refusal = JSON.stringify({ type: 'error', error: { type: 'authentication_error', message: `No ${API_KEY}.` } });
  const api = createServer((_, response) =>
    response.writeHead(401, { 'content-type': 'application/json' }).end(refusal),
  );
  await once(api.listen(0, '127.0.0.1').unref(), 'listening');
  const findings = await doctor({
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${api.address().port}`,
    TEMPORAL_CONFIG_FILE: join(app.root, 'none.toml'),
    PATH: '',
  });
  api.close();
  expect(findings).toMatchObject({
    exitCode: 1,
    key: fault(/refused the key/),
    config: fault(/modles/),
    agents: fault(/agents\/bad\.md.*modle/),
    temporal: fault(/configuration/),
    sandbox: { status: 'warning', mend: expect.stringContaining('bubblewrap') },
  });
  expect(findings.stdout).not.toContain(API_KEY);

  rmSync(app.home, { recursive: true });
  expect([(await doctor()).config.status, existsSync(app.home)]).toEqual(['ok', false]);
});

test('doctor asks a running server about its agents and MCP servers', async () => {
  const gone = { url: `http://127.0.0.1:${await freePort()}/mcp` };
  const files = { 'agents/typo.md': '---\ntools: [raed_file]\n---\nHi.' };
  app = await createApp({ files, settings: { mcpServers: { project, gone } } });
  await app.start();
  expect(await doctor()).toMatchObject({
    exitCode: 1,
    server: ok,
    temporal: ok,
    agents: fault(/raed_file/),
    'mcp project': ok,
    'mcp gone': fault(/./),
  });
});
