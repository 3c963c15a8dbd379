import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import sharp from 'sharp';
import { useApp } from '../../support/app.ts';
import { scratchFolder, writeFiles } from '../../support/helpers.ts';
import { call, callTool, complete, together } from '../../support/model.ts';
import { useReceiver } from '../../support/receiver.ts';
import { hasSandbox } from '../../support/sandbox.ts';

const answer = (type, body, headers) => (response) =>
  response.writeHead(200, { 'content-type': type, ...headers }).end(body);
const redirect = (response, { url }) => response.writeHead(302, { location: url.split('?to=')[1] ?? url }).end();

const PAGE = `<title>Prices</title><style>p{}</style><h1>Café</h1><script>hidden()</script><p>See <a href="/more">more_here</a>.
<table><tr><th>Plan<th>Price<tr><td>Small<td>5</table>`;
const picture = await sharp({ create: { width: 4, height: 4, channels: 3, background: 'red' } })
  .png()
  .toBuffer();
const site = await useReceiver({
  '/page': answer('text/html; charset=ISO-8859-1', Buffer.from(PAGE, 'latin1')),
  '/data': answer('application/json', '{"a": "<b>"}'),
  '/picture': answer('image/png', picture),
  '/archive': answer('application/zip', 'PK\0\0'),
  '/bomb': answer('text/plain', gzipSync(Buffer.alloc(11e6, 'a')), { 'content-encoding': 'gzip' }),
  '/missing': (response) => response.writeHead(404).end('No such page.'),
  '/redirect': redirect,
});
const [registry, unlisted] = [await useReceiver(), await useReceiver()];
// Every port of "open.localhost" is listed. The site's address is, so under any other name it is a new host.
const app = useApp({
  settings: { fetch: { hosts: [site.host, 'open.localhost'] }, shell: { hosts: [registry.host] } },
});

const get = (url) => callTool('fetch_url', { url });
const sh = (command) => call('shell', { command });
const finish = complete('Tried.', 'partial');
const named = (name, path = '/data') => `http://${name}.localhost:${site.port}${path}`;
const resultsOf = async (run) => (await app.events(run, 'tool.finished')).map(({ data }) => data).slice(0, -1);
const fetchAll = async (...urls) => resultsOf(await app.run([...urls.map(get), finish]));

test('pages come as Markdown, other text as it is, and pictures to look at', async () => {
  const [page, data, image] = await fetchAll(
    `${site.url}/redirect?to=/page`,
    `${site.url}/data`,
    `${site.url}/picture`,
  );
  expect(page.text).toBe(
    `Prices\n\n# Café\n\nSee [more_here](${site.url}/more).\n\n| Plan | Price |\n| --- | --- |\n| Small | 5 |`,
  );
  expect(data.text).toBe('{"a": "<b>"}');
  expect(image.media).toMatchObject([{ mediaType: 'image/png' }]);
});

test('what cannot be read is an error that says why', async () => {
  const paths = ['/missing', '/archive', '/bomb', '/redirect'];
  const results = await fetchAll(...paths.map((path) => site.url + path), 'file:///etc/hosts');
  expect(results.map(({ code }) => code)).toEqual([
    'http_error',
    'not_text',
    'too_large',
    'too_many_redirects',
    'invalid_input',
  ]);
  expect(results[0].text).toBe('No such page.');
});

test("a private address is refused, by name or after a redirect, and no listing opens Dogged's or Temporal's ports", async () => {
  const ownPorts = [app.port, app.temporalPort, app.temporalPort + 1000];
  const urls = [
    unlisted.url,
    `http://localhost:${unlisted.port}`,
    `http://[::ffff:7f00:1]:${unlisted.port}`,
    `${site.url}/redirect?to=${unlisted.url}`,
    ...ownPorts.map((port) => `http://open.localhost:${port}`),
  ];
  const results = (await Promise.all(urls.map((url) => fetchAll(url)))).flat();
  expect(results.map(({ code }) => code)).toEqual(urls.map(() => 'address_refused'));
  expect(unlisted.requests).toEqual([]);
});

test('a new host asks once in a run, and a redirect carries nothing to another', async () => {
  const run = await app.begin([get(named('a')), get(named('a', `/redirect?to=${named('b', '/leak')}`)), finish]);
  const [approval] = await app.approvals(run);
  expect(approval.preview).toContain(`GET ${named('a')}`);
  await app.approve(approval);
  await app.until(run, 'completed');
  expect((await resultsOf(run))[1].summary).toContain('redirects to a new host');
  expect(site.at('/leak')).toEqual([]);
});

test('a remembered approval covers its host, and no other', async () => {
  const first = await app.begin([get(named('kept')), finish]);
  await app.approve((await app.approvals(first))[0], { remember: 'agent' });
  await app.until(first, 'completed');
  const second = await app.begin([get(named('kept', '/page')), get(named('a')), finish]);
  const [approval] = await app.approvals(second);
  expect(approval.input).toEqual({ url: named('a') });
  await app.deny(approval);
});

(hasSandbox ? describe : describe.skip)('from the sandbox', () => {
  test('only listed hosts are reached, directly or through the proxy', async () => {
    registry.routes['/hello'] = answer('text/plain', 'HELLO');
    const byProxy = (url) => `curl -sS --noproxy '' ${url}; curl -sS --noproxy '' --proxytunnel ${url}`;
    const refused = [unlisted.url, site.url, `http://127.0.0.1:${app.temporalPort}`];
    const commands = [
      `curl -sS ${registry.url}/hello; ${byProxy(`${registry.url}/hello`)}`,
      refused.map(byProxy).join(';'),
    ];
    const [open, shut] = await resultsOf(await app.run([together(...commands.map(sh)), finish]));
    expect(open.text).toBe('HELLOHELLOHELLO');
    expect(shut.text).toContain(`may not reach ${refused.map((url) => url.slice(7)).join(', ')}.`);
    expect(unlisted.requests).toEqual([]);
  });

  test('a dependency is upgraded in a real repository, and its tests go green, with no approval', async () => {
    const versions = {};
    for (const [version, code] of [
      ['1.0.0', 'a - b'],
      ['2.0.0', 'a + b'],
    ]) {
      const folder = scratchFolder();
      writeFiles(folder, {
        'package/package.json': JSON.stringify({ name: 'adder', version }),
        'package/index.js': `module.exports = (a, b) => ${code};`,
        'package/.github/notes.md': 'Packages do ship such folders.',
      });
      await execa('tar', ['czf', 'adder.tgz', 'package'], { cwd: folder });
      registry.routes[`/adder-${version}.tgz`] = answer('application/gzip', readFileSync(join(folder, 'adder.tgz')));
      versions[version] = { name: 'adder', version, dist: { tarball: `${registry.url}/adder-${version}.tgz` } };
    }
    registry.routes['/adder'] = answer(
      'application/json',
      JSON.stringify({ name: 'adder', versions, 'dist-tags': { latest: '2.0.0' } }),
    );
    writeFiles(app.workspace, {
      '.gitignore': 'node_modules\nlogs\n',
      '.npmrc': `registry=${registry.url}\naudit=false\nupdate-notifier=false\n`,
      'package.json': JSON.stringify({ name: 'shop', scripts: { test: 'node sum.test.js' } }),
      'sum.test.js': "require('node:assert').equal(require('adder')(2, 3), 5);",
    });
    const setUp =
      'npm install adder@1 && git init -q && git add . && git -c user.name=Owner -c user.email=owner@example.com commit -qm Start';
    await execa(setUp, {
      shell: true,
      cwd: app.workspace,
      env: { PATH: process.env.PATH, HOME: scratchFolder() },
      extendEnv: false,
    });

    const run = await app.run([
      sh('npm test'),
      sh('npm install adder@latest'),
      sh('npm test && git status --short'),
      complete(),
    ]);
    const [red, upgrade, green] = await resultsOf(run);
    expect([red.status, upgrade.status, green.status, run.final.result.outcome]).toEqual([
      'error',
      'ok',
      'ok',
      'achieved',
    ]);
    expect(upgrade.changes.map(({ path }) => path)).toEqual(['package-lock.json', 'package.json']);
    expect(green.text).toMatch(/\n M package-lock\.json\n M package\.json$/);
    expect(await app.events(run, 'approval.requested')).toEqual([]);
  });
});
