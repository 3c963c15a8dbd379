import { once } from 'node:events';
import { linkSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, describe, expect, test } from '@jest/globals';
import { pino } from 'pino';
import { createTextIndex } from '../../../src/core/search/text-index.ts';
import { createClueFinder, isComplaint } from '../../../src/features/memory/clues.ts';
import { parseMemory, searchedText } from '../../../src/features/memory/file.ts';
import { openFolder } from '../../../src/features/memory/folder.ts';
import { relevantTo } from '../../../src/features/memory/relevance.ts';
import { useApp } from '../../support/app.ts';
import { eventually, scratchFolder, writeFiles } from '../../support/helpers.ts';

describe('full text', () => {
  const index = createTextIndex(searchedText);
  const texts = {
    invoices: 'Always write the invoices for Kestrel in francs.',
    cafe: 'The Café closes at 17.',
    weekly: '王经理喜欢用表格写周报，请帮我记住。',
    bill: '請求書は月末にメールで送ってください。',
    cat: '田中さんは猫が好きです。',
    korean: '보고서는 금요일에 보냅니다.',
    hindi: 'रिपोर्ट सोमवार को भेजें',
  };
  for (const [id, text] of Object.entries(texts)) index.add(parseMemory(`${id}.md`, text, new Date()));

  test.each([
    ['Invoicing, please.', ['invoices']],
    ['ＫＥＳＴＲＥＬ', ['invoices']],
    ['Is the cafe open?', ['cafe']],
    ['请帮我写一份本周的周报', ['weekly']],
    ['请帮我写一首诗', []],
    ['今月の請求書を作ってください', ['bill']],
    ['ﾒｰﾙ', ['bill']],
    ['天気を教えてください', []],
    ['猫', ['cat']],
    ['보고서를 작성', ['korean']],
    ['रिपोर्ट', ['hindi']],
    ['Write a poem for the 17 of us.', []],
    ['"NEAR( * OR \0 \ud800', []],
  ])('%j finds %j', (query, ids) => {
    expect(relevantTo(index, query, () => true).map(({ memory }) => memory.id)).toEqual(ids);
  });
});

test('in a large folder an edit is seen at once, and one with no notice is never shown stale', async () => {
  const root = scratchFolder();
  writeFiles(root, Object.fromEntries(Array.from({ length: 700 }, (_, n) => [`memory/${n}.md`, 'Old.'])));
  // The system gives no notice of a write through another name, as of one made on another machine.
  for (const n of [1, 2]) linkSync(join(root, `memory/${n}.md`), join(root, `elsewhere-${n}`));
  const folder = openFolder(join(root, 'memory'), 'active', pino({ level: 'silent' }), async (memory) => memory);
  await folder.refresh();

  for (let n = 10; n < 700; n += 23) {
    writeFileSync(join(root, `memory/${n}.md`), 'New.');
    await folder.refresh();
    expect(folder.memories.get(String(n)).text).toBe('New.');
  }
  for (const n of [1, 2]) writeFileSync(join(root, `elsewhere-${n}`), 'Remote.');
  expect(await folder.verify([folder.memories.get('1')])).toEqual([]);
  for (let round = 0; round < 8; round++) await folder.refresh();
  expect(folder.index.having('remote')).toHaveLength(2);
  folder.close();
  rmSync(root, { recursive: true });
});

test.each([
  ["That's wrong, the totals are in euros.", 'complaint'],
  ['Never leave out the costs.', 'complaint'],
  ['不对，应该用表格。', 'complaint'],
  ['From now on, use tables.', 'clue'],
  ['No, the other file.', 'clue'],
  ['Never mind, go on.', 'nothing'],
  ['Also add the totals.', 'nothing'],
  ['不错，这样对不对？', 'nothing'],
])('the message %j counts as: %s', (text, sort) => {
  const finder = createClueFinder();
  finder.add({ type: 'message.received', data: { text, by: { kind: 'person', name: 'owner' } } });
  finder.add({ type: 'message.received', data: { text, by: { kind: 'agent', name: 'run_1' } } });
  expect([isComplaint(text), finder.clues.length]).toEqual([sort === 'complaint', Number(sort === 'clue')]);
});

test('a failure is a clue once it is made good, and only where the call was external', () => {
  const finder = createClueFinder();
  const attempt = (tool, effect, status) => {
    finder.add({ type: 'tool.started', data: { callId: 'c', tool, label: tool, effect } });
    finder.add({ type: 'tool.finished', data: { callId: 'c', tool, status, summary: 'Needs a date.' } });
    return finder.clues.length;
  };
  expect([attempt('edit', 'write', 'error'), attempt('edit', 'write', 'ok')]).toEqual([0, 0]);
  expect([attempt('send', 'external', 'error'), attempt('send', 'external', 'ok')]).toEqual([0, 1]);
});

describe('with an embeddings endpoint, and no model', () => {
  const KEY = 'embeddings-key-0123456789';
  const embedded = [];
  let isDown = false;
  const endpoint = createServer(async (request, response) => {
    const { input } = await json(request);
    const { authorization } = request.headers;
    if (isDown || authorization !== `Bearer ${KEY}`) return response.writeHead(500).end(`Refused ${authorization}`);
    embedded.push(...input);
    const meaning = (text) => [/car|automobile/, /tea/, /boat/].map((topic) => 3 * Number(topic.test(text)));
    response.end(JSON.stringify({ data: input.map((text, index) => ({ index, embedding: meaning(text) })).reverse() }));
  });
  afterAll(() => endpoint.close());

  const old = new Date(Date.now() - 40 * 86_400_000).toISOString();
  const app = useApp(async () => {
    await once(endpoint.listen(0, '127.0.0.1'), 'listening');
    const url = `http://127.0.0.1:${endpoint.address().port}/v1/embeddings`;
    return {
      settings: { memory: { embeddings: { url, model: 'small' } } },
      env: { DOGGED_EMBEDDINGS_KEY: KEY, ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined },
      files: { 'memory/car.md': 'The car is red.', 'memory/tea.md': `---\ncreated: ${old}\n---\nThe tea is green.` },
    };
  });
  const found = async (query) => (await app.call('memories.search', { query })).data.map(({ id }) => id).sort();

  test('search goes by meaning as well as by words', async () => {
    expect(await found('automobile')).toEqual(['car']);
    expect(await found('green automobile')).toEqual(['car', 'tea']);
    expect(await found('boat')).toEqual([]);
  });

  test('upkeep starts no run', async () => {
    expect(await app.call('memories.upkeep')).toEqual({ decayed: 2, archived: 0, summarising: 0 });
    expect((await app.call('runs.list')).data).toEqual([]);
  });

  test("vectors outlive a restart, and the Schedule outlives Temporal's database", async () => {
    await app.signal('SIGTERM');
    rmSync(join(app.home, 'temporal'), { recursive: true });
    await app.start();
    expect(await found('automobile')).toEqual(['car']);
    expect(embedded.filter((text) => text === 'The car is red.')).toHaveLength(1);
    await eventually('the Schedule', async () => (await app.temporal('schedule', 'list')).includes('memory-upkeep'));
  });

  test('an endpoint that is down leaves full text, and its key stays out of the log', async () => {
    isDown = true;
    expect(await found('green automobile')).toEqual(['tea']);
    await eventually('a warning', () => app.output.includes('Refused Bearer [redacted]'));
    expect(app.output).not.toContain(KEY);
  });
});
