import { describe, expect, test } from '@jest/globals';
import { EventStream } from '../../src/core/operations/operation.ts';
import { operations } from '../../src/features/index.ts';
import { operationSource } from '../../src/features/operation-tools/index.ts';
import { useApp } from '../support/app.ts';
import { call, callTool, complete, together } from '../support/model.ts';

const app = useApp({ files: { 'long.txt': `${'x'.repeat(50_000)}THE-END` } });
const end = complete('Looked.', 'partial');
const nounOf = ({ name }) => name.split('.')[0];

describe('every operation', () => {
  test('is found under its name, and is reachable, has a tool that stands for it, or is human-only with a reason', async () => {
    const run = await app.run([
      together(...operations.map(({ name }) => call('find_tools', { query: name }))),
      // No operation has this field, so one that is reachable gets as far as checking its input.
      together(...operations.map(({ name }) => callTool(name, { noSuchField: true }))),
      end,
      end,
    ]);
    const { data: tools } = await app.call('tools.list', { limit: 500 });
    for (const [index, { name, humanOnly, agentUses, output }] of operations.entries()) {
      const [found, called] = [1, 2].map((step) => run.requests[step].results[index].text);
      expect(found).toContain(`\n\n{"name":"${name}"`);
      if (humanOnly !== undefined) {
        expect(humanOnly).toMatch(/\w+ \w+ \w+/);
        expect(called).toContain(`error (human_only): Only a person may use ${name}. ${humanOnly}`);
      } else if (agentUses) {
        expect(called).toContain(`Use ${agentUses} in place of ${name}`);
        expect(tools.map((tool) => tool.name)).toContain(agentUses);
      } else {
        expect(`${name} ${called}`).toContain(`${name} error (invalid_input)`);
        expect([name, output === EventStream]).toEqual([name, false]);
      }
    }
    expect(await app.events(run, 'approval.requested')).toEqual([]);
  });

  test('that is a GET has no effect, and no other claims to have none', () => {
    const wrong = operations.filter(({ route, effect }) => route.startsWith('GET ') !== (effect === 'read'));
    expect(wrong.map(({ name }) => name)).toEqual([]);
  });
});

const VERBS = {
  create: ['create', 'save', 'write'],
  read: ['get', 'read'],
  // A run is changed by a message, and a candidate by the share of runs that it gets.
  update: ['update', 'save', 'write', 'message', 'release'],
  delete: ['delete'],
};

/** What people do not make and edit, and why. Any other noun that can be changed must have all four verbs. */
const RECORDS = {
  approvals: 'A run opens one, and it is settled once.',
  grants: 'Remembering an approval makes one, and it can only be revoked.',
  versions: 'It is the hash of an agent, so a change to the agent makes another.',
  evals: 'It is a measurement, which would be worthless if it could be edited.',
};

const entities = [...new Set(operations.filter(({ effect }) => effect !== 'read').map(nounOf))];

test.each(entities.filter((noun) => !(noun in RECORDS)))('%s can be created, read, updated and deleted', (noun) => {
  const has = (verb) => operations.some(({ name }) => name === `${noun}.${verb}`);
  expect(Object.keys(VERBS).filter((action) => !VERBS[action].some(has))).toEqual([]);
});

test('an operation runs within the scope of the run, and a download comes as text', async () => {
  const other = await app.run([call('read_file', { path: 'long.txt' }), end]);
  const [{ data: read }] = await app.events(other, 'tool.finished');
  const download = callTool('runs.attachment', { id: other.id, name: read.whole });
  expect((await app.run([download, end])).requests[1].heard).toMatch(/^ok[^]*xTHE-END/);

  const scoped = await app.run([together(callTool('runs.list'), download), end], { scope: 'acme' });
  const [listed, refused] = scoped.requests[1].results.map(({ text }) => text);
  expect(listed).toMatch(new RegExp(`^ok: 1 item. That is all[^]*${scoped.id}`));
  expect(refused).toMatch(/^error \(not_found\)/);
});

test("one that cannot be undone asks first, and then acts in the agent's name", async () => {
  const other = await app.begin([call('ask_user', { question: 'Well?' })]);
  const run = await app.begin([callTool('runs.cancel', { id: other.id }), end]);
  await app.approve((await app.approvals(run))[0]);
  await app.until(other, 'cancelled');
  expect(await app.events(other, 'run.cancelling')).toMatchObject([{ data: { by: { kind: 'agent', name: run.id } } }]);
});

test("nobody is asked about what the user's role does not allow", async () => {
  await app.call('users.create', { name: 'junior', role: 'member' });
  const { token } = await app.call('tokens.create', { user: 'junior' });
  const script = app.model.script([callTool('evals.delete', { id: 'any' }), end]);
  const created = await app.http('POST', '/v1/runs', { goal: script.goal }, { authorization: `Bearer ${token}` });
  await app.until(created.json(), 'completed');
  expect(script.requests[1].heard).toMatch(/^error \(forbidden\)/);
});

test('only an operation that honours its key may be repeated after a crash, and none runs in an evaluation', async () => {
  const tools = operationSource({ operations }).tools();
  expect([tools.get('runs.create').idempotent, tools.get('runs.pause').idempotent]).toEqual([true, undefined]);
  const inTrial = { state: { setup: { trial: { id: 'trial' } } } };
  await expect(tools.get('runs.list').run({}, inTrial)).rejects.toMatchObject({ code: 'unavailable' });
});
