// Times recall over 10,000 memory files, and prints JSON. Build first. Usage: node bench/memory.mjs [MEMORIES]
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { MemorySettings } from '../dist/domain/memory.js';
import { memorySection } from '../dist/memory/briefing.js';
import { createMemories } from '../dist/memory/index.js';
import { createStore } from '../dist/store/index.js';
import { openSqlite } from '../dist/store/sqlite.js';
import { memoryTools } from '../dist/tools/builtin/memory.js';
import { openWorkspaces } from '../dist/workspace/workspace.js';

const MEMORIES = Number(process.argv[2] ?? 10_000);
const SAMPLES = 200;

let seed = 1;
function random() {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

// As in real text, a few words are in most memories and most words are in few.
const rank = (size) => Math.floor(size ** random());
const english = (words) => Array.from({ length: words }, () => `w${rank(20_000).toString(36)}x`).join(' ');
const chinese = (words) => Array.from({ length: words * 2 }, () => String.fromCodePoint(0x4e00 + rank(3000))).join('');
const sentence = (words) => (random() < 0.2 ? chinese(words) : english(words));

async function time(work) {
  const began = performance.now();
  await work();
  return Number((performance.now() - began).toFixed(1));
}

async function spread(work, prepare = () => {}) {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    prepare(sample);
    times.push(await time(() => work(sample)));
  }
  times.sort((a, b) => a - b);
  return { p50: times[SAMPLES * 0.5], p95: times[SAMPLES * 0.95], max: times.at(-1) };
}

const root = mkdtempSync(join(tmpdir(), 'dogged-bench-'));
const folder = join(root, 'workspace', 'memory');
const save = (name, text) => {
  const front = `kind: conclusion\nsubject: ${english(2)}\nuser: owner\ncreated: ${new Date().toISOString()}`;
  writeFileSync(join(folder, `${name}.md`), `---\n${front}\n---\n${text}\n`);
};

try {
  mkdirSync(folder, { recursive: true });
  for (let number = 0; number < MEMORIES; number++) save(number, sentence(25));

  const log = pino({ level: 'silent' });
  const store = createStore(await openSqlite(join(root, 'dogged.db')), (text) => text);
  const workspaces = await openWorkspaces({ folder: join(root, 'workspace'), scripts: [], locks: store.locks });
  const memories = createMemories({ store, workspaces, log, settings: MemorySettings.parse({}) });
  const setup = { scope: null, user: 'owner', agent: {} };
  const tool = memoryTools(memories).tools().get('recall');
  const recall = (query) => tool.run(tool.parse({ query }), { state: { setup }, user: 'owner' });
  const section = memorySection({ memories, log });

  async function recallChanged(word) {
    const { data } = await recall(word);
    if (!data?.includes(word)) throw new Error(`The file that has ${word} was missed.`);
  }

  const ms = {
    firstRead: await time(() => recall('anything')),
    recall: await spread(() => recall(sentence(5))),
    runStart: await spread(() => section({ state: { setup: { ...setup, goal: sentence(60) } } })),
    recallAfterEdit: await spread(
      (n) => recallChanged(`edited${n}`),
      (n) => save(n, `edited${n}`),
    ),
    recallAfterNewFile: await spread(
      (n) => recallChanged(`added${n}`),
      (n) => save(`added${n}`, `added${n}`),
    ),
  };
  console.log(JSON.stringify({ memories: MEMORIES, node: process.version, cpu: cpus()[0]?.model, ms }, null, 2));
  memories.close();
  await store.close();
} finally {
  rmSync(root, { recursive: true, force: true });
}
