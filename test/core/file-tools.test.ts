import { chmodSync, existsSync, lstatSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import sharp from 'sharp';
import { API_KEY, useApp } from '../support/app.ts';
import { eventually, writeFiles } from '../support/helpers.ts';
import { call, callTool, complete, together } from '../support/model.ts';

const app = useApp({ files: { 'agents/one.md': 'Be brief.' } });
const link = (target, path) => symlinkSync(target, join(app.workspace, path));
const read = (path, more) => call('read_file', { path, ...more });
const write = (path) => call('write_file', { path, content: 'x' });
const finish = complete('Stopped.', 'partial');

async function resultsOf(...calls) {
  return (await app.run([together(...calls), finish])).requests[1].results;
}
const textsOf = async (...calls) => (await resultsOf(...calls)).map(({ text }) => text);

test('no path leaves the workspace', async () => {
  writeFiles(app.root, { 'private.txt': 'PRIVATE' });
  link(app.root, 'out');
  link(join(app.root, 'made.txt'), 'dangling');
  const texts = await textsOf(
    read('../private.txt'),
    read(join(app.root, 'private.txt')),
    read('out/private.txt'),
    write('dangling'),
    callTool('move_file', { from: 'agents/one.md', to: 'out/moved.md' }),
    call('search_files', { pattern: 'PRIVATE' }),
  );
  expect(texts.slice(0, 5)).toEqual(Array(5).fill(expect.stringContaining('outside_workspace')));
  expect(texts[5]).toMatch(/0 matching lines\. .*complete/);
  expect(existsSync(join(app.root, 'made.txt'))).toBe(false);
});

test('protected paths ask, however they are spelt or reached', async () => {
  app.write('team/two.md', 'Be kind.');
  link('agents', 'alias');
  link('../team/two.md', 'agents/two.md');
  const paths = [
    'AGENTS/new.md',
    'alias/one.md',
    'team/two.md',
    'x/../Context.MD',
    'sub/.git/hooks/pre-commit',
    '.github/workflows/ci.yml',
  ];
  const moves = [
    callTool('delete_file', { path: 'agents/one.md' }),
    callTool('move_file', { from: 'agents/one.md', to: 'gone.md' }),
  ];
  const run = await app.begin([together(...paths.map(write), ...moves)]);
  expect(await app.approvals(run, 8)).toHaveLength(8);
  expect(await textsOf(write('memory/fact.md'), write('Logs/x.md'))).toEqual(
    Array(2).fill(expect.stringContaining('reserved_path')),
  );
});

test('text comes by line range, as people save it', async () => {
  app.write('lines.txt', `\ufeff${Array.from({ length: 9000 }, (_, i) => `line ${i + 1}\r\n`).join('')}`);
  app.write('Cafe\u0301.md', 'decomposed');
  app.write('empty.md', '');
  app.write('wide.txt', Buffer.from('wide', 'utf16le'));
  const [range, first, named, empty, wide] = await textsOf(
    read('lines.txt', { offset: 2, limit: 2 }),
    read('lines.txt'),
    read('Caf\u00e9.md'),
    read('empty.md'),
    read('wide.txt'),
  );
  expect(range).toBe('ok: lines.txt, lines 2 to 3 of 9000. Read on with offset 4.\n\nline 2\nline 3\n');
  expect(first).toMatch(/Read on with offset \d{4}\.\n\nline 1\n/);
  expect([named, empty, wide]).toEqual([
    expect.stringContaining('decomposed'),
    expect.stringContaining('is empty'),
    expect.stringContaining('UTF-16'),
  ]);
});

test('images and PDFs come as such; a large image is scaled and a broken one is an error', async () => {
  const image = (width) =>
    sharp({ create: { width, height: 10, channels: 3, background: 'red' } })
      .jpeg()
      .toBuffer();
  app.write('misnamed.png', await image(10));
  app.write('huge.jpg', await image(9000));
  app.write('broken.png', 'not an image');
  app.write('paper.pdf', '%PDF-1.4');
  const [small, huge, broken, pdf] = await resultsOf(
    ...['misnamed.png', 'huge.jpg', 'broken.png', 'paper.pdf'].map((path) => read(path)),
  );
  expect(small.content[1].source.media_type).toBe('image/jpeg');
  expect((await sharp(Buffer.from(huge.content[1].source.data, 'base64')).metadata()).width).toBe(2000);
  expect([broken.is_error, pdf.content[1].type]).toEqual([true, 'document']);
});

test('a long result is shown cut, and the rest can be read or searched', async () => {
  app.write('one-line.json', `${'😀'.repeat(40_000)}NEEDLE${'y'.repeat(80_000)}END`);
  const readOn = ({ results: [{ tool_use_id: callId }] }) =>
    together(callTool('read_result', { callId, find: 'NEEDLE' }), callTool('read_result', { callId, offset: 160_000 }));
  const { requests } = await app.run([read('one-line.json'), readOn, finish]);
  expect(requests[1].heard.length).toBeLessThan(41_000);
  expect(requests[1].heard).toMatch(/\[Cut: .*read_result[^]*END/);
  expect(requests[2].heard).toMatch(/1 place[^]*NEEDLE[^]*That is the end\.\n\ny{6}END/);
});

test("a write never replaces a person's unread change, and an edit keeps it", async () => {
  app.write('shared.md', 'one\ntwo\n');
  chmodSync(join(app.workspace, 'shared.md'), 0o750);
  const afterAChange = () => {
    app.write('shared.md', 'one\ntwo\nthree\n');
    return together(
      call('edit_file', { path: 'shared.md', old: 'one', new: '$&1' }),
      write('shared.md'),
      callTool('delete_file', { path: 'shared.md' }),
    );
  };
  const run = await app.run([read('shared.md'), afterAChange, finish]);
  expect(run.requests[2].results.map(({ text }) => text.split(':')[0])).toEqual([
    'ok',
    'error (file_changed)',
    'error (file_changed)',
  ]);
  expect(app.read('shared.md')).toBe('$&1\ntwo\nthree\n');
  expect(statSync(join(app.workspace, 'shared.md')).mode & 0o777).toBe(0o750);
});

test('a move never replaces a file, and deleting a link leaves its target', async () => {
  writeFiles(app.workspace, { 'a.md': 'a', 'b.md': 'b' });
  link('b.md', 'to-b');
  const texts = await textsOf(
    callTool('move_file', { from: 'a.md', to: 'b.md' }),
    callTool('move_file', { from: 'a.md', to: 'old/a.md' }),
    callTool('delete_file', { path: 'to-b' }),
    write('b.md/inside'),
    write('old'),
  );
  expect(texts.map((text) => text.split(':')[0])).toEqual([
    'error (already_exists)',
    'ok',
    'ok',
    'error (bad_path)',
    'error (not_a_file)',
  ]);
  expect([app.has('a.md'), app.read('old/a.md'), app.read('b.md')]).toEqual([false, 'a', 'b']);
  expect(lstatSync(join(app.workspace, 'to-b'), { throwIfNoEntry: false })).toBeUndefined();
});

test('a search sees ignored and hidden files, takes a pattern as text, and explains a bad one', async () => {
  writeFiles(app.workspace, {
    '.gitignore': 'secret-plan.md',
    'secret-plan.md': '--files\r\n',
    'node_modules/x/index.js': '--files',
  });
  const [found, bad] = await textsOf(
    call('search_files', { pattern: '--files$' }),
    call('search_files', { pattern: 'a(' }),
  );
  expect(found).toMatch(/1 matching line[^]*secret-plan\.md:1:--files/);
  expect(bad).toContain('bad_pattern');
});

test("a folder's name finds its files, and is never taken for a file's", async () => {
  app.write('drafts/one.md', 'x');
  const [found, moved] = await textsOf(
    call('search_files', { glob: 'drafts' }),
    callTool('move_file', { from: 'drafts/one.md', to: 'archive/' }),
  );
  expect(found).toContain('drafts/one.md');
  expect(moved).toMatch(/to: must end in the name of a file/);
});

test('a secret that the model saw redacted is not written over', async () => {
  const settings = `TOKEN=dgd_${'a'.repeat(32)}\n`;
  app.write('settings.env', settings);
  const [text] = await textsOf(call('write_file', { path: 'settings.env', content: 'TOKEN=[redacted]\nDEBUG=1\n' }));
  expect(text).toContain('hidden_secret');
  expect(app.read('settings.env')).toBe(settings);
});

test("a call whose input holds one of Dogged's secrets does nothing, unless it only tells", async () => {
  app.write('keys.txt', 'none');
  const texts = await textsOf(
    call('write_file', { path: 'new-keys.txt', content: API_KEY }),
    call('edit_file', { path: 'keys.txt', old: 'none', new: API_KEY }),
    call('search_files', { pattern: API_KEY }),
    call('update_plan', { steps: [{ title: `Use ${API_KEY}`, status: 'done' }] }),
  );
  expect(texts.map((text) => text.includes('secret_in_input'))).toEqual([true, true, true, false]);
  expect([app.has('new-keys.txt'), app.read('keys.txt')]).toEqual([false, 'none']);
});

describe('secrets in files', () => {
  const ENV = 'PORT=3000\nDB_PASSWORD=tulip\n';
  const KEY = `-----BEGIN PRIVATE KEY-----\n${'tulip'.repeat(12)}\ntulip==\n-----END PRIVATE KEY-----\n`;
  const search = (pattern, glob = 'app/**') => call('search_files', { pattern, glob });
  const everythingOf = async (run) => JSON.stringify([await app.events(run), run.requests.map(({ heard }) => heard)]);

  test('no read or search shows one, or lets it be guessed', async () => {
    writeFiles(app.workspace, {
      'app/.env': ENV,
      'app/.env.old': ENV.replaceAll('\n', '\r'),
      'app/.env.windows': Buffer.from(`\ufeff${ENV}`, 'utf16le'),
      'app/.env.example': 'DB_PASSWORD=example\n',
      'app/deploy': KEY,
      'app/deploy.txt': Buffer.from(`\ufeff${KEY}`, 'utf16le'),
      'app/stage': ENV,
      'skills/ship/SKILL.md': `---\ndescription: Ship.\n---\n${KEY}`,
      'skills/ship/.env': ENV,
      'agents/ship.md': KEY,
    });
    link('.env', 'app/innocent.txt');
    link('app/stage', '.env');
    link('app/.env', 'context.md');
    const run = await app.run([
      together(
        read('app/.env'),
        search('PASSWORD'),
        search('redacted|=tul'),
        search('redacted|=ros'),
        search('tul.p'),
        read('app/deploy', { offset: 3, limit: 1 }),
        read('app/innocent.txt'),
        read('app/stage'),
        callTool('read_skill', { name: 'ship' }),
        callTool('read_skill', { name: 'ship', file: '.env' }),
        callTool('skills.get', { id: 'ship' }),
        callTool('agents.get', { id: 'ship' }),
      ),
      finish,
    ]);
    for (const path of ['.env', 'context.md']) rmSync(join(app.workspace, path));
    const [env, found, rightGuess, wrongGuess, none] = run.requests[1].results.map(({ text }) => text);
    expect(env).toContain('PORT=3000\nDB_PASSWORD=[redacted]\n');
    expect(found).toMatch(/\.env:2:DB_PASSWORD=\[redacted]\n.*example:1:DB_PASSWORD=example\n[^]*windows:2:/);
    expect(run.requests[1].results.filter(({ is_error }) => is_error)).toEqual([]);
    expect(rightGuess).toBe(wrongGuess);
    expect(none).toMatch(/^ok: 0 matching lines/);
    expect(await everythingOf(run)).not.toContain('tulip');
  });

  test('an edit keeps them, and its diff and a case made of the run mask them', async () => {
    app.write('edited/.env', ENV);
    const path = 'edited/.env';
    const run = await app.begin(
      [
        call('edit_file', { path, old: '3000\nDB_PASSWORD=[redacted]', new: '4000\nDB_PASSWORD=[redacted]' }),
        () => callTool('runs.changes', { id: run.id }),
        finish,
      ],
      { ask: ['edit_file'] },
    );
    const [approval] = await app.approvals(run, 1);
    expect(approval.preview).toContain('+PORT=4000\n DB_PASSWORD=[redacted]');
    await app.approve(approval);
    await app.until(run, 'completed');
    expect(app.read(path)).toBe(ENV.replace('3000', '4000'));
    expect(run.requests[2].heard).toContain('+PORT=4000');
    expect(await everythingOf(run)).not.toContain('tulip');
    expect((await app.call('cases.draft', { id: run.id })).source).toContain('DB_PASSWORD=[redacted]');
    expect((await app.call('files.read', { path })).content).toContain('tulip');
  });

  test('no write or move puts a mask in their place', async () => {
    const content = 'PORT=1\nDB_PASSWORD=[redacted]\n';
    writeFiles(app.workspace, { 'kept/.env': ENV, 'kept/id': KEY, 'kept/copy.txt': content });
    const texts = await textsOf(
      ...['kept/.env', 'kept/.env.local', 'kept/id'].map((path) => call('write_file', { path, content })),
      call('write_file', { path: 'kept/id.copy', content: KEY.replace(/tulip\S*/g, '[redacted]') }),
      callTool('move_file', { from: 'kept/copy.txt', to: 'kept/.env.local' }),
    );
    expect(texts).toEqual(Array(5).fill(expect.stringContaining('hidden_secret')));
    expect([app.read('kept/.env'), app.read('kept/id')]).toEqual([ENV, KEY]);
  });

  test('whoever approves a move sees what the model wrote', async () => {
    const content = 'export TOKEN=$(./fetch-token)\n';
    const run = await app.begin([
      call('write_file', { path: 'moved/draft', content }),
      callTool('move_file', { from: 'moved/draft', to: 'moved/.envrc' }),
    ]);
    expect((await app.approvals(run, 1))[0].preview).toContain(`+${content}`);
  });

  test('a person can allow a read, and is asked before a move lays them open', async () => {
    app.write('asked/.env', ENV);
    const move = (from, to) => callTool('move_file', { from: `asked/${from}`, to: `asked/${to}` });
    const run = await app.begin([
      move('.env', '.env.local'),
      together(move('.env.local', '.env.example'), read('asked/.env.local', { reveal: true })),
      finish,
    ]);
    const approvals = await app.approvals(run, 2);
    expect(await everythingOf(run)).not.toContain('tulip');
    for (const { id, tool } of approvals)
      await app.call('approvals.decide', { id, decision: tool === 'read_file' ? 'approve' : 'deny' });
    await app.until(run, 'completed');
    expect(run.requests[2].heard).toContain(ENV);
  });
});

test("a search covers a project's logs but not Dogged's, and names what it passed over", async () => {
  const earlier = await app.run([finish], { scope: 'shop' });
  await eventually('the log', () => app.has(`scopes/shop/logs/default/${earlier.id}.md`));
  writeFiles(join(app.workspace, 'scopes/shop'), {
    'logs/api.log': 'Stopped.\n',
    'logs/default/run_1.md': 'Stopped.\n',
    'paper.pdf': 'Stopped.\0',
    'wide.txt': Buffer.from('Stopped.', 'utf16le'),
    'excel.csv': Buffer.from('Köln', 'latin1'),
  });
  const searches = [undefined, 'logs/**'].map((glob) => call('search_files', { glob, pattern: 'Stopped|Köln|Dogged' }));
  const run = await app.run([together(...searches), finish], { scope: 'shop' });
  const [all, logs] = run.requests[1].results.map(({ text }) => text);
  expect(all).toMatch(
    /^ok: 2 matching lines\. There may be more[^]*binary.*: paper\.pdf, wide\.txt\n.*UTF-8.*: excel\.csv$/,
  );
  expect(logs).toMatch(/complete.*\n\nlogs\/api\.log:1:Stopped\.\nlogs\/default\/run_1\.md:1:Stopped\.$/);
});

test('a search names a folder that it cannot read', async () => {
  // Permissions do not stop root, but a path that is too long stops everyone.
  const deep = `${'d'.repeat(250)}/`.repeat(10);
  writeFiles(app.workspace, { [`long/${deep}a.md`]: 'NEEDLE', [`lower/${deep}b.md`]: 'NEEDLE' });
  const [outside, inside] = ['lower', `long/${deep}lower`].map((path) => join(app.workspace, path));
  renameSync(outside, inside);
  const texts = await textsOf(
    ...[undefined, 'NEEDLE'].map((pattern) => call('search_files', { glob: 'long', pattern })),
  );
  renameSync(inside, outside);
  expect(texts).toEqual(Array(2).fill(expect.stringMatching(/^ok: 1 .*There may be more[^]*cannot read them: long\//)));
});

test("no search or read brings up another customer's uploads, memories or log", async () => {
  const [scope, metadata] = ['desk', { customer: 'c-1' }];
  const files = [
    { path: 'letter.md', content: 'Quarry' },
    { path: 'Quarry.pdf', content: '\0' },
  ];
  const first = await app.run([finish], { scope, metadata, files, goal: 'Quarry' });
  const { memoryId } = await app.call('runs.feedback', { id: first.id, rating: 'bad', comment: 'Quarry' });
  const log = `logs/default/${first.id}.md`;
  await eventually('the log', () => app.has(`scopes/desk/${log}`));
  const search = (glob) => call('search_files', { glob, pattern: 'Q.arry' });
  async function seenBy(request, top = '') {
    const calls = [
      call('search_files', { glob: `${top}**` }),
      ...['**', 'uploads/**', 'memory/**'].map((glob) => search(top + glob)),
      ...[`memory/${memoryId}.md`, log].map((path) => read(top + path)),
      search(`${top}uploads/${first.id}`),
      read(`${top}uploads/${first.id}/letter.md`),
    ];
    const { requests } = await app.run([together(...calls), finish], request);
    return requests[1].results.map(({ text }) => text.includes('Quarry'));
  }
  const onlyWhenNamed = [...Array(6).fill(false), true, true];
  expect(
    await Promise.all([
      seenBy({ scope, metadata }),
      seenBy({ scope, metadata: { customer: 'c-2' } }),
      seenBy({ metadata }, 'scopes/desk/'),
    ]),
  ).toEqual([Array(8).fill(true), onlyWhenNamed, onlyWhenNamed]);
});
