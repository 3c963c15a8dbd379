// Attempts of one step on two workers, with the real store, leases, tools and files. A gate stands in for a stall.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { resumeRun } from '../src/domain/lifecycle.ts';
import { openSqlite } from '../src/store/sqlite.ts';
import { createWorkers } from '../src/store/workers.ts';
import { builtIn } from '../src/tools/tool.ts';
import { versionOf } from '../src/workspace/hashes.ts';
import { applyChanges, stagedChange } from '../src/workspace/staged-changes.ts';
import { openBench } from './support/bare-run.ts';
import { eventually, scratchFolder, writeFiles } from './support/helpers.ts';
import { apiError, call, callTool, complete, gate, startModel } from './support/model.ts';

const folder = scratchFolder();
let model, bench, sent, answer;
const send = builtIn({
  name: 'send',
  description: 'Sends.',
  input: z.object({}),
  effect: 'external',
  async run() {
    sent += 1;
    await answer.opened;
    return { summary: 'Sent.', data: 'Receipt 7741.' };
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
  async function beginSending() {
    [sent, answer] = [0, gate()];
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

  test('that the API refused costs nothing', async () => {
    const run = await bench.begin([apiError(401, 'authentication_error')]);
    await run.step();
    expect(await run.state()).toMatchObject({ standing: { status: 'failed' }, usage: { usd: 0 } });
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
    expect((await run.state()).standing).toMatchObject({ status: 'running', reason: 'retrying' });
    while ((await run.step()).kind === 'think');
    bench.store.outbox.reactions.pop();

    expect((await run.state()).standing.error.message).toContain('This cannot be stored.');
    expect([run.requests.length, (await run.state()).usage.outputTokens]).toEqual([3, 60]);
    await run.update((tx) => resumeRun(tx, { kind: 'person', name: 'owner' }));
    await run.step();
    expect(await run.state()).toMatchObject({ turns: 1, standing: { reason: null } });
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

  test.each([
    ['replacement', 'mine'],
    ['deletion', null],
  ])('a staged %s is revoked by the next writer, even if the file is then put back as it was', async (_, content) => {
    const { workspace } = bench;
    writeFiles(bench.root, { 'contested.txt': 'old' });
    const before = await workspace.snapshots.keepFile(join(bench.root, 'contested.txt'));
    const saying = async (text) => text && { ...before, hash: await workspace.snapshots.keepBytes(Buffer.from(text)) };
    const [path, theirs] = ['contested.txt', await saying('theirs')];
    const staged = await stagedChange(workspace, { path, before, after: await saying(content) });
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
    expect((await run.state()).standing).toMatchObject({ status: 'running', reason: 'disk_full' });
    while ((await dataOf(run, 'tool.finished')).length === 0) await run.step();
    expect(await dataOf(run, 'tool.finished')).toMatchObject([{ status: 'error', code: 'disk_full' }]);
    expect([(await run.state()).standing.reason, readdirSync(join(bench.root, 'full'))]).toEqual([null, []]);
  });
});

test('a worker is gone once it has missed six heartbeats of another, or has left', async () => {
  const backend = await openSqlite(join(folder, 'shared.db'), { shared: true });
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
