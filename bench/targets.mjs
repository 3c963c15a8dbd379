import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import pLimit from 'p-limit';
import { footprintOf, median, now, sum, timed, times, until, withLab } from './lab.mjs';

const size = (name, usual) => Number(process.env[`BENCH_${name}`] ?? usual);
const cpuOf = (lab) => ({ server: footprintOf(lab.serverPid()).cpuMs, temporal: footprintOf(lab.temporalPid()).cpuMs });

function twentyAtATime(items, work) {
  const limit = pLimit(20);
  return Promise.all(items.map((item) => limit(work, item)));
}

async function historyBytes(lab, { id }) {
  const connection = await Connection.connect({ address: lab.temporalAddress });
  const { workflow } = new Client({ connection });
  const { data } = await lab.client.call('runs.events', { id, limit: 10 });
  const { execution } = data.find(({ type }) => type === 'run.claimed').data;
  const { historySize } = await workflow.getHandle(id, execution).describe();
  await connection.close();
  return historySize;
}

const everything = {
  command: process.execPath,
  args: [resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')],
};

export const targets = {
  /** The time between a reply and the next request, by kind of call. */
  gap: () =>
    withLab(
      { settings: { mcpServers: { everything }, tools: { 'everything/echo': { effect: 'read' } } } },
      async (lab) => {
        const result = {};
        for (const kind of ['read', 'write', 'shell', 'mcp']) {
          const gaps = [];
          for (let index = 0; index < 5; index += 1) gaps.push(...(await lab.seenOf(await lab.run({ kind }))).gaps);
          result[`${kind}Ms`] = median(gaps);
        }
        return result;
      },
    ),

  /** Fifty runs at once. */
  many: () =>
    withLab({}, async (lab) => {
      const before = cpuOf(lab);
      const ms = await timed(() => Promise.all(times(50, () => lab.run())));
      const after = cpuOf(lab);
      return {
        turnsPerSecond: 1000 / (ms / 1000),
        serverCpuMsPerTurn: (after.server - before.server) / 1000,
        temporalCpuMsPerTurn: (after.temporal - before.temporal) / 1000,
      };
    }),

  /** One run of 150 turns, which ends with 650 KB of context. */
  long: () =>
    withLab({}, async (lab) => {
      const run = await lab.run({ turns: 150 });
      const { gaps, bytes, cachedBytes } = await lab.seenOf(run);
      return {
        first20Ms: median(gaps.slice(0, 20)),
        last20Ms: median(gaps.slice(-20)),
        historyBytesPerTurn: (await historyBytes(lab, run)) / 150,
        cacheablePercent: (100 * cachedBytes) / bytes,
      };
    }),

  /** One run of 10,000 turns. */
  endless: () =>
    withLab({}, async (lab) => {
      const turns = size('TURNS', 10_000);
      const memory = [];
      const sampling = setInterval(() => memory.push(footprintOf(lab.serverPid()).megabytes), 1000);
      const run = await lab.run({ turns }).finally(() => clearInterval(sampling));
      const { requestedAt, bytes, cachedBytes } = await lab.seenOf(run);
      const { asideBytes } = await lab.seen();
      const quarter = (index) => median(memory.slice((memory.length * index) >> 2, (memory.length * (index + 1)) >> 2));
      await lab.stop();
      return {
        first100Ms: requestedAt[100] - requestedAt[0],
        last100Ms: requestedAt.at(-1) - requestedAt.at(-101),
        megabytesByQuarter: times(4, quarter).map(Math.round).join(', '),
        storeToContent: statSync(join(lab.home, 'dogged.db')).size / (turns * 4096),
        cacheablePercent: (100 * cachedBytes) / (bytes + asideBytes),
      };
    }),

  /** Ten, then 10,000, runs that wait for approval. */
  parked: () =>
    withLab({}, async (lab) => {
      const { call } = lab.client;
      async function parkAndTime(count) {
        const runs = await twentyAtATime(times(count, Number), () =>
          lab.submit({ kind: 'write', turns: 1, ask: ['write_file'] }),
        );
        await until(
          async () => (await call('runs.list', { status: ['queued', 'running'], limit: 1 })).data.length === 0,
          500,
        );
        const list = await timed(() => call('approvals.list', { limit: 10 }), 21);
        const { data } = await call('approvals.list', { limit: 5 });
        const approve = await timed(
          (index) => call('approvals.decide', { id: data[index].id, decision: 'approve' }),
          5,
        );
        return { runs, list, approve };
      }
      const few = await parkAndTime(10);
      const lots = await parkAndTime(size('RUNS', 10_000));
      await sleep(15_000);
      const before = cpuOf(lab);
      await sleep(10_000);
      const after = cpuOf(lab);
      return {
        listMs: `${few.list.toFixed(1)} then ${lots.list.toFixed(1)}`,
        approveMs: `${few.approve.toFixed(1)} then ${lots.approve.toFixed(1)}`,
        serverMegabytes: footprintOf(lab.serverPid()).megabytes,
        temporalMegabytes: footprintOf(lab.temporalPid()).megabytes,
        serverIdleCpuPercent: (after.server - before.server) / 100,
        temporalIdleCpuPercent: (after.temporal - before.temporal) / 100,
      };
    }),

  /** A restart with 2,000 runs waiting for approval, each of which is then approved. */
  deploy: () =>
    withLab({}, async (lab) => {
      const { call } = lab.client;
      const none = async (...status) => (await call('runs.list', { status, limit: 1 })).data.length === 0;
      const runs = await twentyAtATime(times(size('RUNS', 2000), Number), () =>
        lab.submit({ kind: 'write', turns: 1, ask: ['write_file'] }),
      );
      await until(() => none('queued', 'running'), 500);
      const megabytes = footprintOf(lab.serverPid()).megabytes;
      await lab.stop();
      const startMs = await timed(lab.start);
      await twentyAtATime(runs, async ({ id }) => {
        const { data } = await call('approvals.list', { runId: id });
        await call('approvals.decide', { id: data[0].id, decision: 'approve' });
      });
      await until(() => none('queued', 'running', 'waiting'), 500);
      const asked = (await lab.seen()).runs.filter(({ kind }) => kind === 'write');
      const repeatedCalls = sum(asked.map(({ requestedAt }) => requestedAt.length - 2));
      return {
        runs: asked.length,
        allCompleted: await none('paused', 'failed', 'cancelled'),
        repeatedCalls,
        megabytes,
        startMs,
      };
    }),

  /** 500 runs, all sent in the same instant, on a model that takes 10 s a reply. */
  slow: () =>
    withLab({}, async (lab) => {
      const [count, replies] = [size('RUNS', 500), size('TURNS', 20) + 1];
      const spans = await Promise.all(
        times(count, () => timed(() => lab.run({ turns: replies - 1, latency: 10_000 }))),
      );
      const runs = (await lab.seen()).runs.filter(({ latency }) => latency > 0);
      const added = (ms) => (100 * ms) / (replies * 10_000);
      return {
        addedPercent: added(median(spans)) - 100,
        worstAddedPercent: added(Math.max(...spans)) - 100,
        addedAfterFirstRequestPercent: added(median(runs.map(({ gaps }) => sum(gaps)))),
        repeatedCalls: sum(runs.map(({ requestedAt }) => requestedAt.length - replies)),
      };
    }),

  /** From a restart after kill -9, and from a cancel. */
  recovery: () =>
    withLab({}, async (lab) => {
      const held = () => lab.submit({ latency: 600_000 });
      const runs = await Promise.all(times(20, held));
      const allAsked = async (count) => {
        const seen = (await lab.seen()).runs.filter(({ latency }) => latency > 0);
        return seen.length === runs.length && seen.every(({ requestedAt }) => requestedAt.length >= count);
      };
      await until(() => allAsked(1));
      await sleep(2500);
      await lab.stop('SIGKILL');
      const startMs = await timed(lab.start);
      const movingAgainMs = await timed(() => until(() => allAsked(2)));

      const cancels = [];
      for (const run of runs) {
        const asked = now();
        await lab.client.call('runs.cancel', { id: run.id });
        cancels.push(
          (await until(async () => (await lab.seenOf(run)).closedAt > asked && lab.seenOf(run))).closedAt - asked,
        );
      }
      return { startMs, movingAgainMs, cancelMs: median(cancels), slowestCancelMs: Math.max(...cancels) };
    }),
};
