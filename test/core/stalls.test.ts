// Attempts of one step on two workers, with the real store, leases, tools and files. A gate stands in for a stall.

import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { ActivityCancellationDetails } from '@temporalio/common';
import { MockActivityEnvironment } from '@temporalio/testing';
import { pino } from 'pino';
import { z } from 'zod';
import { createRunActivities } from '../../src/activities/run-activities.ts';
import { createHooks } from '../../src/core/hooks.ts';
import { StoreUnavailable } from '../../src/core/journal/errors.ts';
import { openSqlite } from '../../src/core/journal/sqlite.ts';
import { createWorkers } from '../../src/core/journal/workers.ts';
import { requestCancel, resumeRun } from '../../src/core/run/lifecycle.ts';
import { builtIn } from '../../src/core/tools/tool.ts';
import { versionOf } from '../../src/core/workspace/hashes.ts';
import { applyChanges, stagedChange } from '../../src/core/workspace/staged-changes.ts';
import { finishRestore } from '../../src/features/history/restore.ts';
import { openBench } from '../support/bare-run.ts';
import { eventually, scratchFolder, writeFiles } from '../support/helpers.ts';
import { apiError, call, callTool, complete, gate, startModel } from '../support/model.ts';

const folder = scratchFolder();
let model, bench, sent, answer, receipt;
const send = builtIn({
  name: 'send',
  description: 'Sends.',
  input: z.object({}),
  effect: 'external',
  async run() {
    sent += 1;
    await answer.opened;
    return { summary: 'Sent.', data: receipt };
  },
});

beforeAll(async () => {
  model = await startModel();
  bench = await openBench(folder, model, [{ ...send, preapproved: true }]);
});
afterEach(() => jest.restoreAllMocks());
afterAll(async () => {
  model.stop();
  await bench.store.close();
  rmSync(folder, { recursive: true });
});

/** Two workers. The first counts as alive until the test says otherwise. */
function twoWorkers() {
  const pair = { firstIsAlive: true, looks: 0 };
  const isAlive = async (id) => ++pair.looks && (id !== 'first' || pair.firstIsAlive);
  const named = (self) => ({ worker: { workers: { self, isAlive } } });
  return Object.assign(pair, { first: named('first'), second: named('second') });
}

const dataOf = async ({ id }, type) => (await bench.store.events.page(id, { types: [type] })).map(({ data }) => data);
const read = (path) => readFileSync(join(bench.root, path), 'utf8');
const append = (path, line) => call('edit_file', { path, old: 'END', new: `${line}\nEND` });

describe('an external call', () => {
  async function beginSending(result = 'Receipt 7741.') {
    [sent, answer, receipt] = [0, gate(), result];
    const workers = twoWorkers();
    const run = await bench.begin([callTool('send'), call('search_files'), complete()]);
    await run.step();
    const stalled = run.step(workers.first);
    await eventually('the call to go out', () => sent);
    return { run, workers, stalled };
  }

  test('is waited for by a second attempt while its worker is alive', async () => {
    const { run, workers, stalled } = await beginSending();
    const second = run.step(workers.second);
    await eventually('the second attempt to wait', () => workers.looks > 1);
    answer.open();
    await Promise.all([stalled, second]);
    expect([sent, await dataOf(run, 'tool.finished')]).toMatchObject([1, [{ status: 'ok' }]]);
  });

  test('is unknown once its worker is gone, and a late result reaches the journal, the person and the model', async () => {
    const { run, workers, stalled } = await beginSending();
    workers.firstIsAlive = false;
    await run.step(workers.second);
    expect(await dataOf(run, 'tool.finished')).toMatchObject([{ status: 'unknown' }]);

    answer.open();
    await stalled;
    await run.step();
    expect(await dataOf(run, 'tool.resolved')).toMatchObject([{ status: 'ok', text: 'Receipt 7741.' }]);
    expect((await dataOf(run, 'alert.raised')).map(({ code }) => code)).toEqual(['outcome_unknown', 'outcome_known']);
    expect([sent, run.requests[1].heard]).toEqual([1, expect.stringMatching(/now known: ok[^]*Receipt 7741/)]);
  });

  test('has a long late result stored, though the store is away at first', async () => {
    const { run, workers, stalled } = await beginSending('A long receipt. '.repeat(10_000));
    workers.firstIsAlive = false;
    await run.step(workers.second);
    jest.spyOn(bench.store.attachments, 'put').mockRejectedValueOnce(new StoreUnavailable(new Error('It is away.')));
    answer.open();
    await stalled;
    expect(await dataOf(run, 'tool.resolved')).toMatchObject([{ status: 'ok' }]);
  });
});

describe('a call to the model', () => {
  async function beginThinking() {
    const [held, workers] = [gate(), twoWorkers()];
    const run = await bench.begin([({ attempt }) => ({ ...complete(), hold: attempt === 1 && held.opened })]);
    const stalled = run.step(workers.first);
    await eventually('the request', () => run.requests.length);
    return { run, workers, stalled, held };
  }

  test('is not bought again while its worker is alive', async () => {
    const { run, workers, stalled, held } = await beginThinking();
    const second = run.step(workers.second);
    await eventually('the second attempt to wait', () => workers.looks > 1);
    held.open();
    await Promise.all([stalled, second]);
    expect([run.requests.length, (await run.state()).turns]).toEqual([1, 1]);
  });

  test('is counted by estimate where its worker is gone, and its late reply is not used', async () => {
    const { run, workers, stalled, held } = await beginThinking();
    workers.firstIsAlive = false;
    await run.step(workers.second);
    held.open();
    await stalled;
    const [[cut, ...others], [reply]] = [await dataOf(run, 'model.discarded'), await dataOf(run, 'model.replied')];
    expect([cut.usage.estimated, cut.usage.usd > 0, others]).toEqual([true, true, []]);
    expect(await run.state()).toMatchObject({ turns: 1, usage: { usd: cut.usage.usd + reply.usage.usd } });
  });

  test('is not bought again by an attempt that stalled before it claimed the turn', async () => {
    const [reached, thaw, workers] = [gate(), gate(), twoWorkers()];
    const run = await bench.begin([complete()]);
    jest.spyOn(bench.models, 'paceOf').mockReturnValueOnce({
      isSlowed: () => true,
      awaitTurn: () => (reached.open(), thaw.opened),
      served() {},
    });
    const stalled = run.step(workers.first);
    await reached.opened;
    await run.step(workers.second);
    thaw.open();
    await stalled;
    expect(run.requests.length).toBe(1);
  });

  test('does not wait for the share of a limit that its own run has reserved', async () => {
    const root = await bench.begin([], { limits: { turns: 1, usd: 1000 } });
    const child = await bench.begin([], { parentId: root.id, rootId: root.id });
    const request = { model: 'any', cachedTokens: 0, newTokens: 1, usd: 1, mostUsd: 2 };
    await child.update((tx) => tx.emit('step.claimed', { step: 'the turn', worker: 'first', request }));
    const reservedFor = async ({ id }) => (await bench.store.runs.sharedBudget(id)).atWorst.usage.usd;
    expect([await reservedFor(root), await reservedFor(child)]).toEqual([2, 0]);
  });

  test('hears of a shutdown through a second attempt that has joined it', async () => {
    const { id: workflowId, state } = await bench.begin([]);
    const workflowExecution = { workflowId, runId: (await state()).execution };
    const [first, second] = [1, 2].map((attempt) => new MockActivityEnvironment({ attempt, workflowExecution }));
    const began = gate();
    const takeTurn = ({ yielding }) => (began.open(), once(yielding, 'abort'));
    const { askModel } = createRunActivities(
      { store: bench.store, log: pino({ enabled: false }), hooks: createHooks() },
      { takeTurn },
    );
    const attempts = [first.run(askModel, { at: 0 })];
    await began.opened;
    first.cancel('TIMED_OUT', new ActivityCancellationDetails({ timedOut: true }));
    const listening = jest.spyOn(second.context.cancellationSignal, 'addEventListener');
    attempts.push(second.run(askModel, { at: 0 }));
    await eventually('the second attempt to join', () => listening.mock.calls.length);
    second.cancel('WORKER_SHUTDOWN', new ActivityCancellationDetails({ workerShutdown: true }));
    expect(await Promise.all(attempts)).toMatchObject([{ kind: 'think' }, { kind: 'think' }]);
  });

  test('that the API refused costs nothing', async () => {
    const run = await bench.begin([apiError(401, 'authentication_error')]);
    await run.step();
    expect(await run.state()).toMatchObject({ statusInfo: { status: 'failed' }, usage: { usd: 0 } });
  });

  test('whose reply cannot be stored is counted, explained, and bought three times at the most', async () => {
    bench.store.outbox.reactions.push({
      wants({ type }) {
        if (type === 'model.replied') throw new Error('This cannot be stored.');
        return false;
      },
    });
    const run = await bench.begin([complete()]);
    await run.step();
    expect((await run.state()).statusInfo).toMatchObject({ status: 'running', reason: 'retrying' });
    while ((await run.step()).kind === 'think');
    bench.store.outbox.reactions.pop();

    expect((await run.state()).statusInfo.error.message).toContain('This cannot be stored.');
    expect([run.requests.length, (await run.state()).usage.outputTokens]).toEqual([3, 60]);
    await run.update((tx) => resumeRun(tx, { kind: 'person', name: 'owner' }));
    await run.step();
    expect(await run.state()).toMatchObject({ turns: 1, statusInfo: { reason: null } });
  });
});

describe('a file edit', () => {
  /** Stalls the next writer: just before it stages its change, just after, or once the journal has it. */
  function stallAt(moment) {
    const [reached, thaw] = [gate(), gate()];
    const stall = () => (reached.open(), thaw.opened);
    const { snapshots } = bench.workspace;
    const { copyTo } = snapshots;
    // The lock of a stalled process lapses.
    jest.spyOn(bench.store.locks, 'hold').mockImplementation((_, work) => work());
    jest.spyOn(snapshots, 'copyTo').mockImplementationOnce(async (...args) => {
      if (moment === 'before staging') await stall();
      await copyTo(...args);
      if (moment === 'after staging') await stall();
    });
    const { update } = bench.store.journal;
    let stalled = moment !== 'after journalling';
    jest.spyOn(bench.store.journal, 'update').mockImplementation(async (id, ...args) => {
      const result = await update(id, ...args);
      if (!stalled && (await dataOf({ id }, 'tool.prepared')).length > 0) {
        stalled = true;
        await stall();
      }
      return result;
    });
    return { reached: reached.opened, thaw: thaw.open };
  }

  test.each(['before staging', 'after staging', 'after journalling'])(
    'whose worker stalls %s is made once, on top of what others did meanwhile',
    async (moment) => {
      const path = `${moment}/ledger.txt`;
      writeFiles(bench.root, { [path]: 'END' });
      const [mine, theirs] = [await bench.begin([append(path, 'mine')]), await bench.begin([append(path, 'theirs')])];
      await Promise.all([mine.step(), theirs.step()]);
      const workers = Object.assign(twoWorkers(), { firstIsAlive: false });
      const { reached, thaw } = stallAt(moment);
      const stalled = mine.step(workers.first);
      await reached;

      await theirs.step(workers.second);
      await mine.step(workers.second);
      thaw();
      await stalled;
      expect([read(path), readdirSync(join(bench.root, moment))]).toEqual(['theirs\nmine\nEND', ['ledger.txt']]);
      expect(await dataOf(mine, 'tool.finished')).toMatchObject([{ status: 'ok' }]);
    },
  );

  test('is not taken for made because another run has made the same edit meanwhile', async () => {
    writeFiles(bench.root, { 'tally.txt': 'END' });
    const [mine, theirs] = [
      await bench.begin([append('tally.txt', 'one')]),
      await bench.begin([append('tally.txt', 'one')]),
    ];
    await Promise.all([mine.step(), theirs.step()]);
    const { reached, thaw } = stallAt('after journalling');
    const stalled = mine.step();
    await reached;
    await theirs.step();
    thaw();
    await stalled;
    if ((await dataOf(mine, 'tool.finished')).length === 0) await mine.step();
    expect(read('tally.txt')).toBe('one\none\nEND');
  });

  test('that is staged when its run is cancelled is never made, and is reported so', async () => {
    writeFiles(bench.root, { 'cancelled/ledger.txt': 'END' });
    const run = await bench.begin([append('cancelled/ledger.txt', 'mine')]);
    await run.step();
    const workers = Object.assign(twoWorkers(), { firstIsAlive: false });
    const { reached, thaw } = stallAt('after journalling');
    const stalled = run.step(workers.first);
    await reached;
    await run.update((tx) => requestCancel(tx, { kind: 'person', name: 'owner' }));
    await run.step(workers.second);
    thaw();
    await stalled;
    expect([read('cancelled/ledger.txt'), await dataOf(run, 'tool.finished')]).toMatchObject([
      'END',
      [{ code: 'not_run' }],
    ]);
  });

  test('leaves nothing behind where its worker dies before the journal has it', async () => {
    writeFiles(bench.root, { 'died/ledger.txt': 'END' });
    const run = await bench.begin([append('died/ledger.txt', 'mine')]);
    await run.step();
    const workers = Object.assign(twoWorkers(), { firstIsAlive: false });
    const { reached, thaw } = stallAt('after staging');
    const stalled = run.step(workers.first);
    await reached;
    await run.step(workers.second);
    const left = readdirSync(join(bench.root, 'died'));
    thaw();
    await stalled;
    expect(left).toEqual(['ledger.txt']);
  });

  test('that stalls half way through a move does not delete a file that has been put back since', async () => {
    writeFiles(bench.root, { 'here.txt': 'Text.' });
    const move = (from, to) => call('move_file', { from, to });
    const run = await bench.begin([move('here.txt', 'there.txt'), move('there.txt', 'here.txt')]);
    await run.step();
    const [reached, thaw, workers] = [gate(), gate(), Object.assign(twoWorkers(), { firstIsAlive: false })];
    const { locate } = bench.workspace;
    let moving = true;
    jest.spyOn(bench.store.locks, 'hold').mockImplementation((_, work) => work());
    jest.spyOn(bench.workspace, 'locate').mockImplementation(async (...args) => {
      if (moving && existsSync(join(bench.root, 'there.txt'))) {
        moving = false;
        reached.open();
        await thaw.opened;
      }
      return locate(...args);
    });
    const stalled = run.step(workers.first);
    await reached.opened;
    while ((await dataOf(run, 'tool.finished')).length < 2) await run.step(workers.second);
    thaw.open();
    await stalled;
    expect(read('here.txt')).toBe('Text.');
  });

  test('that an undo has taken back stays so when a process that stalled in that undo wakes', async () => {
    const { workspace, store, root } = bench;
    const paths = ['undone/a.txt', 'undone/b.txt'];
    writeFiles(root, Object.fromEntries(paths.map((path) => [path, 'edited'])));
    const before = await workspace.snapshots.keepFile(join(root, paths[0]));
    const after = { ...before, hash: await workspace.snapshots.keepBytes(Buffer.from('original')) };
    const changes = paths.map((path) => ({ path, before, after }));
    const run = await bench.begin([]);
    await run.update((tx) =>
      tx.emit('files.restoring', { reason: 'undo', changes, by: { kind: 'person', name: 'owner' } }),
    );
    const services = { store, workspaces: { of: async () => workspace }, engine: { async wake() {} } };
    const { reached, thaw } = stallAt('before staging');
    const stalled = finishRestore(services, run.id).catch(({ code }) => code);
    await reached;
    const made = await eventually('the other file', () => paths.find((path) => read(path) === 'original'));

    await finishRestore(services, run.id);
    writeFiles(root, { [paths.find((path) => path !== made)]: "a person's" });
    thaw();
    const outcome = await stalled;
    expect([read(made), outcome]).toEqual(['original', 'restore_taken_over']);
    expect(await dataOf(run, 'files.restored')).toEqual([{}]);
  });

  test.each([
    ['replacement', 'mine'],
    ['deletion', null],
  ])('a staged %s is revoked by the next writer, even if the file is then put back as it was', async (_, content) => {
    const { workspace } = bench;
    writeFiles(bench.root, { 'contested.txt': 'old' });
    const before = await workspace.snapshots.keepFile(join(bench.root, 'contested.txt'));
    const saying = async (text) => text && { ...before, hash: await workspace.snapshots.keepBytes(Buffer.from(text)) };
    const [path, theirs] = ['contested.txt', await saying('theirs')];
    const staged = await stagedChange(workspace, { path, before, after: await saying(content) }, 'journalled');
    await staged.stage();

    await applyChanges(workspace, [
      { path, before, after: theirs },
      { path, before: theirs, after: before },
    ]);
    expect([await staged.commit(), await staged.revoke()]).toEqual([false, true]);
    expect(await versionOf(join(bench.root, path))).toEqual(before);
    await staged.discard();
  });

  test('on a full disk waits with a reason, and the model is told where no room comes', async () => {
    const full = Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    jest.spyOn(bench.workspace.snapshots, 'copyTo').mockRejectedValue(full);
    const run = await bench.begin([call('write_file', { path: 'full/report.md', content: 'Text.' })]);
    await run.step();
    await run.step();
    expect((await run.state()).statusInfo).toMatchObject({ status: 'running', reason: 'disk_full' });
    while ((await dataOf(run, 'tool.finished')).length === 0) await run.step();
    expect(await dataOf(run, 'tool.finished')).toMatchObject([{ status: 'error', code: 'disk_full' }]);
    expect([(await run.state()).statusInfo.reason, readdirSync(join(bench.root, 'full'))]).toEqual([null, []]);
  });
});

test('a worker is gone once it has missed six heartbeats of another, or has left', async () => {
  const backend = await openSqlite(join(folder, 'shared.db'), {}, { shared: true });
  const [observer, stalled, leaving] = [1, 2, 3].map(() => createWorkers(backend));
  for (const worker of [stalled, leaving, observer]) await worker.heartbeat();
  await leaving.leave();
  const seen = [await observer.isAlive(leaving.self)];
  for (let beats = 0; beats < 5; beats++) await observer.heartbeat();
  seen.push(await observer.isAlive(stalled.self));
  await observer.heartbeat();
  seen.push(await observer.isAlive(stalled.self));
  await stalled.heartbeat();
  seen.push(await observer.isAlive(stalled.self));
  await backend.close();
  expect(seen).toEqual([false, true, false, true]);
});
