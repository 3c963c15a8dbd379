// Many tools, calls, sub-agents, memories and evaluation cases.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median, timed, withLab } from './lab.mjs';
import { cli, firstRequest, gapOf, smallThenLarge } from './measures.mjs';

const toolsModule = (count) => `
  import { defineTool } from 'dogged';
  import { z } from 'zod';
  const nouns = ['invoice', 'customer', 'ticket', 'parcel', 'meeting', 'contract', 'sensor', 'refund'];
  export const tools = Array.from({ length: ${count} }, (_, i) => defineTool({
    name: 'get_' + nouns[i % 8] + '_' + i, description: 'Look up a ' + nouns[i % 8] + ' in region ' + i + '.',
    input: z.object({ id: z.string() }), effect: 'read', run: () => 'Found.',
  }));`;

const SCRIPTED_CASE = JSON.stringify({
  goal: 'Copy the total.',
  files: { 'ledger.txt': 'Total: 42' },
  replies: [
    { calls: [{ name: 'write_file', input: { path: 'total.txt', content: '42' } }] },
    { calls: [{ name: 'complete', input: { outcome: 'achieved', summary: 'Done.' } }] },
  ],
  expect: { files: { 'total.txt': { contains: '42' } } },
});

/** Seeded sentences. As in real text, a few words are in most of them and most words are in few. */
function sentences() {
  let seed = 1;
  function random() {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  }
  const rank = (size) => Math.floor(size ** random());
  const english = () => ` w${rank(20_000).toString(36)}x`;
  const chinese = () => String.fromCodePoint(0x4e00 + rank(3000), 0x4e00 + rank(3000));
  return (words) => Array.from({ length: words }, random() < 0.2 ? chinese : english).join('');
}

function writeMany(folder, count, fileOf) {
  mkdirSync(folder, { recursive: true });
  for (let index = 0; index < count; index += 1) {
    const [name, text] = fileOf(index);
    writeFileSync(join(folder, name), text);
  }
}

export const features = {
  /** 100 tools, then 1,000. */
  tools: () =>
    withLab({}, async (lab) => {
      let count = 100;
      return smallThenLarge(
        async () => {
          await lab.stop();
          writeFileSync(join(lab.home, 'tools.mjs'), toolsModule(count));
          writeFileSync(join(lab.home, 'dogged.yaml'), 'toolModules: [tools.mjs]');
          const start = await timed(lab.start);
          const [firstFind, ...find] = await gapOf(lab, 'find');
          return { start, firstFind, find: median(find), firstRequest: await firstRequest(lab) };
        },
        () => (count = 1000),
      );
    }),

  /** 10 calls in each turn, then 100; and turns of five sub-agents, until there have been 10, then 100. */
  calls: () =>
    withLab({}, (lab) => {
      let calls = 10;
      return smallThenLarge(
        async () => ({
          reads: median(await gapOf(lab, 'read', { calls })),
          subAgents: median(await gapOf(lab, 'delegate', { calls: 5, turns: calls / 5 })),
          writes: median(await gapOf(lab, 'write', { calls, turns: 3 })),
        }),
        () => (calls = 100),
      );
    }),

  /** 1,000 memories, then 10,000. */
  memories: () =>
    withLab({}, (lab) => {
      const sentence = sentences();
      const fill = (count) => writeMany(join(lab.workspace, 'memory'), count, (index) => [`${index}.md`, sentence(25)]);
      const search = () => lab.client.call('memories.search', { query: sentence(5) });
      fill(1000);
      return smallThenLarge(
        async () => ({
          firstSearch: await timed(search),
          search: await timed(search, 101),
          add: await timed(() => lab.client.call('memories.create', { text: sentence(25) }), 11),
          firstRequest: await firstRequest(lab),
        }),
        () => fill(10_000),
      );
    }),

  /** `dogged eval` on 10 scripted cases, then 100. */
  evals: () =>
    withLab({}, (lab) => {
      const fill = (count) =>
        writeMany(join(lab.workspace, 'evals', 'default'), count, (index) => [`${index}.yaml`, SCRIPTED_CASE]);
      fill(10);
      return smallThenLarge(
        async () => ({ cliEval: await timed(() => cli(lab, 'eval', 'default', '--repeats', '1')) }),
        () => fill(100),
      );
    }),
};
