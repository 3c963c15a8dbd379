// Many runs, long runs and many followers.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import Sqlite from 'better-sqlite3';
import { median, timed, times, withLab } from './lab.mjs';
import { cli, drain, firstRequest, smallThenLarge } from './measures.mjs';

/** Copies one finished run's rows: making 100,000 for real would take an hour, and lists and totals read only these. */
export function multiplyRun(lab, id, copies) {
  const db = new Sqlite(join(lab.home, 'dogged.db'));
  const copierOf = (table, key = 'run_id', where = '') => {
    const rows = db.prepare(`select * from ${table} where ${key} = ? ${where}`).all(id);
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => `@${name}`);
    const insert = db.prepare(`insert into ${table} values (${columns.join()})`);
    return (copy) => rows.map((row) => insert.run({ ...row, [key]: copy, root_id: copy }));
  };
  const copiers = [
    copierOf('runs', 'id'),
    copierOf('events', 'run_id', 'and seq = 1'),
    ...['run_metadata', 'run_stats', 'tool_stats', 'spend'].map((table) => copierOf(table)),
  ];
  db.transaction(() => {
    for (let index = 0; index < copies; index += 1) {
      for (const copy of copiers) copy(`run_00${String(index).padStart(24, '0')}`);
    }
  })();
  db.close();
}

async function replayTime(lab, id) {
  const file = join(lab.home, 'trajectory.jsonl');
  await writeFile(file, (await lab.client.request('runs.trajectory', { id })).body);
  return timed(() => cli(lab, 'replay', file));
}

export const store = {
  /** A store of 100 runs, then 100,000, over HTTP, MCP and the command line. */
  runs: () =>
    withLab({}, async (lab) => {
      const { call } = lab.client;
      const runs = await Promise.all(times(100, (index) => lab.run({ turns: 0, metadata: { team: `${index % 10}` } })));
      // A run's statistics are written a moment after its end.
      await sleep(2000);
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
          stats: await timed(() => call('stats.total', {}), 3),
          toolStats: await timed(() => call('stats.tools', {}), 3),
          spend: await timed(() => call('spend.total', {}), 3),
          metrics: await timed(() => drain(fetch(`${lab.url}/metrics`, requestInit)), 3),
          mcpList: await timed(() => mcp.callTool({ name, arguments: {} }), 11),
          cliList: await timed(() => cli(lab, 'ls'), 5),
          cliBackup: await timed(() =>
            cli(lab, 'backup', `${lab.home}-${Date.now()}`, '--home', lab.home, '--workspace', lab.workspace),
          ),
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
