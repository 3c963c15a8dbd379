// Each feature on a usual input and on a far larger one, through the interfaces that people call. Times are in ms.
import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import Sqlite from 'better-sqlite3';
import { BIN, footprintOf, median, now, timed, times, withLab } from './lab.mjs';

const gapOf = async (lab, kind, more) => (await lab.seenOf(await lab.run({ kind, turns: 5, ...more }))).gaps;
const cli = (lab, ...args) =>
  promisify(execFile)(process.execPath, [BIN, ...args], { env: lab.env, maxBuffer: Infinity });
const drain = async (response) => (await response).body.pipeTo(new WritableStream());

async function firstRequest(lab) {
  const began = now();
  return (await lab.seenOf(await lab.run({ turns: 0 }))).requestedAt[0] - began;
}

async function replayTime(lab, id) {
  const file = join(lab.home, 'trajectory.jsonl');
  await writeFile(file, (await lab.client.request('runs.trajectory', { id })).body);
  return timed(() => cli(lab, 'replay', file));
}

/** Measures, grows the input, and measures again. */
export async function smallThenLarge(measure, grow) {
  const small = await measure();
  await grow();
  const large = await measure();
  return Object.fromEntries(Object.keys(small).map((name) => [name, [small[name], large[name]]]));
}

/** Copies one finished run's rows: making 100,000 for real would take an hour, and lists read only these. */
export function multiplyRun(lab, id, copies) {
  const db = new Sqlite(join(lab.home, 'dogged.db'));
  const copier = (table, key, where = '') => {
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => name);
    const values = columns.map((name) => (name === key || name === 'root_id' ? '@copy' : name));
    return db.prepare(`insert into ${table} select ${values.join()} from ${table} where ${key} = @id ${where}`);
  };
  const statements = [
    copier('runs', 'id'),
    copier('events', 'run_id', 'and seq = 1'),
    copier('run_metadata', 'run_id'),
  ];
  db.transaction(() => {
    for (let index = 0; index < copies; index += 1) {
      for (const statement of statements) statement.run({ id, copy: `run_00${String(index).padStart(24, '0')}` });
    }
  })();
  db.close();
}

const toolsModule = (count) => `
  import { defineTool } from 'dogged';
  import { z } from 'zod';
  const nouns = ['invoice', 'customer', 'ticket', 'parcel', 'meeting', 'contract', 'sensor', 'refund'];
  export const tools = Array.from({ length: ${count} }, (_, i) => defineTool({
    name: 'get_' + nouns[i % 8] + '_' + i, description: 'Look up a ' + nouns[i % 8] + ' in region ' + i + '.',
    input: z.object({ id: z.string() }), effect: 'read', run: () => 'Found.',
  }));`;

export const wide = {
  /** A workspace of 1,000 files, then 50,000. */
  files: () =>
    withLab({}, (lab) =>
      smallThenLarge(
        async () => {
          const [firstShell, ...shell] = await gapOf(lab, 'shell');
          return {
            firstRequest: await firstRequest(lab),
            search: median(await gapOf(lab, 'search')),
            searchWithMatches: median(await gapOf(lab, 'searchAll')),
            write: median(await gapOf(lab, 'write')),
            firstShell,
            shell: median(shell),
          };
        },
        async () => {
          for (let index = 0; index < 49_000; index += 1) {
            const folder = join(lab.workspace, 'tree', `${index % 50}`, `${index % 1000}`);
            if (index < 1000) mkdirSync(folder, { recursive: true });
            writeFileSync(join(folder, `${index}.txt`), `File ${index}\n`.repeat(50));
          }
          await sleep(3000);
        },
      ),
    ),

  /** One command that makes 1,000 files, then 10,000; its undo and redo; and one that removes them. */
  changes: () =>
    withLab({}, (lab) => {
      let size = 1000;
      return smallThenLarge(
        async () => {
          const { id, name } = await lab.run({ kind: 'makeFiles', turns: 1, size });
          return {
            make: (await lab.seenOf({ name })).gaps[0],
            list: await timed(() => lab.client.call('runs.changes', { id })),
            undo: await timed(() => lab.client.call('runs.undo', { id })),
            redo: await timed(() => lab.client.call('runs.redo', { id })),
            remove: median(await gapOf(lab, 'removeFiles', { turns: 1 })),
          };
        },
        () => (size = 10_000),
      );
    }),

  /** 10 calls in each turn, then 100. */
  calls: () =>
    withLab({}, (lab) => {
      let calls = 10;
      return smallThenLarge(
        async () => ({
          reads: median(await gapOf(lab, 'read', { calls })),
          writes: median(await gapOf(lab, 'write', { calls, turns: 3 })),
        }),
        () => (calls = 100),
      );
    }),

  /** A file of 10 MB, then 100 MB. */
  'big-file': () =>
    withLab({}, (lab) => {
      const fill = (megabytes) =>
        writeFileSync(join(lab.workspace, 'big.log'), `${`${'x'.repeat(99)}\n`.repeat(megabytes * 10_000)}mark 1.\n`);
      fill(10);
      return smallThenLarge(
        async () => ({
          read: median(await gapOf(lab, 'readBig', { turns: 3 })),
          edit: median(await gapOf(lab, 'editBig', { turns: 3 })),
          download: await timed(() => drain(lab.client.request('files.download', { path: 'big.log' }))),
          serverMegabytes: footprintOf(lab.serverPid()).megabytes,
        }),
        () => fill(100),
      );
    }),

  /** A store of 100 runs, then 100,000, over HTTP, MCP and the command line. */
  runs: () =>
    withLab({}, async (lab) => {
      const { call } = lab.client;
      const runs = await Promise.all(times(100, (index) => lab.run({ turns: 0, metadata: { team: `${index % 10}` } })));
      const mcp = new McpClient({ name: 'bench', version: '1' });
      const requestInit = { headers: { authorization: `Bearer ${lab.token}` } };
      await mcp.connect(new StreamableHTTPClientTransport(new URL('/mcp', lab.url), { requestInit }));
      const { name } = (await mcp.listTools()).tools.find((tool) => /^runs.list$/.test(tool.name));
      const result = await smallThenLarge(
        async () => ({
          list: await timed(() => call('runs.list', {}), 11),
          byMetadata: await timed(() => call('runs.list', { metadata: ['team:0'] }), 11),
          byErrorCode: await timed(() => call('runs.list', { errorCode: 'model_auth' }), 11),
          byTime: await timed(() => call('runs.list', { since: '2999-01-01' }), 11),
          firstRequest: median([await firstRequest(lab), await firstRequest(lab), await firstRequest(lab)]),
          mcpList: await timed(() => mcp.callTool({ name, arguments: {} }), 11),
          cliList: await timed(() => cli(lab, 'ls'), 5),
          cliHelp: await timed(() => cli(lab, '--help'), 5),
        }),
        () => multiplyRun(lab, runs[0].id, 99_900),
      );
      await mcp.close();
      return result;
    }),

  /** A run of 100 turns, then one of 1,000. */
  history: () =>
    withLab({}, async (lab) => {
      let turns = 100;
      let { id } = await lab.run({ turns });
      return smallThenLarge(
        async () => ({
          stream: await timed(() => drain(lab.client.request('runs.stream', { id }))),
          trajectory: await timed(() => drain(lab.client.request('runs.trajectory', { id }))),
          report: await timed(() => lab.client.call('runs.report', { id })),
          changes: await timed(() => lab.client.call('runs.changes', { id })),
          clientFollow: await timed(() => Readable.from(lab.client.follow(id)).toArray()),
          cliReplay: await replayTime(lab, id),
          fork: await timed(() => lab.client.call('runs.fork', { id, afterTurn: turns })),
        }),
        async () => {
          turns = 1000;
          ({ id } = await lab.run({ turns }));
        },
      );
    }),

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

  /** 20 streams on one run, then 200. */
  streams: () =>
    withLab({}, (lab) => {
      let count = 20;
      return smallThenLarge(
        async () => {
          const run = await lab.submit({ turns: 50 });
          await Promise.all(times(count, () => drain(lab.client.request('runs.stream', { id: run.id }))));
          return { gap: median((await lab.seenOf(run)).gaps) };
        },
        () => (count = 200),
      );
    }),
};
