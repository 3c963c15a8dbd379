// Generated from the list of operations, so that a new one is held to the same rules without anyone remembering to.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { hasRole, Role } from '../../src/core/run/actor.ts';
import { matchesAny } from '../../src/core/run/policy.ts';
import { operations } from '../../src/features/index.ts';
import { locateDatabase, openDatabase } from '../../src/server/database.ts';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { callTool, complete } from '../support/model.ts';
import { entityFor, FILES, inputFor, namesEntity, nounOf, receiver, SEEDS, seedNameOf } from '../support/seeds.ts';
import { addUser, signIn } from '../support/users.ts';

/** What belongs to no scope: any scope may read it, and none may change it. */
const SHARED = ['agents.*', 'skills.*', 'tools.*', 'versions.list'];

/** What belongs to a user and to no scope. */
const PERSONAL = ['tokens.*', 'instructions.*', 'users.me'];

/** What draws on every scope, and so is out of reach from within any. */
const OVERARCHING = [
  'evals.*',
  'candidates.*',
  'versions.get',
  'versions.restore',
  'versions.delete',
  'cases.list',
  'cases.get',
  'cases.save',
  'cases.delete',
];

const app = useApp(async () => {
  await receiver.start();
  return { files: FILES, settings: { webhooks: { hosts: [new URL(receiver.url).host] } } };
});
const SECRET = 'classified';
const users = {};

beforeAll(async () => {
  for (const role of Role.options) users[role] = await addUser(app, `some-${role}`, role);
  users.agent = await signIn(app, { user: 'some-owner', agent: true });
  users.insider = await addUser(app, 'insider', 'approver', ['theirs']);
  users.outsider = await addUser(app, 'outsider', 'approver', ['ours']);
});

/** The status and text of the answer. Of a stream, the first part is enough. */
async function attempt(user, { name }, input) {
  try {
    const response = await user.client.request(name, input);
    if (!response.headers.get('content-type')?.includes('event-stream'))
      return { status: 'ok', text: await response.text() };
    await response.body.cancel();
    return { status: 'ok', text: '' };
  } catch (error) {
    return { status: error.status, code: error.code, text: error.message };
  }
}

const succeeded = { status: 'ok', text: expect.any(String) };
const each = (list) => test.each(list.map((operation) => [operation.name, operation]));

describe('from the wrong scope', () => {
  const theirs = () => ({ app, user: users.insider, scope: 'theirs', words: SECRET });
  const confinable = operations.filter(({ name, role }) => role !== 'owner' && !matchesAny(OVERARCHING, name));
  const [single, general] = [confinable.filter(namesEntity), confinable.filter((each) => !namesEntity(each))];
  const readings = general.filter(({ effect }) => effect === 'read');
  const isShared = ({ name }) => matchesAny(SHARED, name);

  /** All that a user can read without naming an entity, less the time of day. */
  async function viewOf(user) {
    const read = async (operation) => {
      const answer = await attempt(user, operation, inputFor(operation, {}));
      expect([operation.name, answer]).toEqual([operation.name, succeeded]);
      return [operation.name, answer.text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME')];
    };
    return Object.fromEntries(await Promise.all(readings.map(read)));
  }

  /** The insider, moved to the other scope: what is their own in the old one must be out of reach too. */
  async function whenMoved(act) {
    await app.call('users.update', { id: 'insider', scopes: ['ours'] });
    return act(users.insider).finally(() => app.call('users.update', { id: 'insider', scopes: ['theirs'] }));
  }

  /** Reactions to a run's end come a little after it. */
  async function settledViewOf(user) {
    let last;
    return eventually('a view that stands still', async () => {
      const [before, now] = [last, JSON.stringify(await viewOf(user))];
      last = now;
      return now === before && JSON.parse(now);
    });
  }

  test('filling one scope changes nothing that another can read, and no sweep of that other reaches it', async () => {
    // An agent's version is recorded by its first run, in whichever scope.
    await app.run([complete()]);
    const before = await viewOf(users.outsider);
    const seeded = single.filter((operation) => !isShared(operation));
    await Promise.all([...new Set(seeded.map(seedNameOf))].map((name) => SEEDS[name](theirs())));
    const inside = await settledViewOf(users.insider);
    expect(await viewOf(users.outsider)).toEqual(before);
    // Otherwise the seeds have put nothing there, and the comparison above proves nothing.
    const untouched = Object.keys(before).filter((name) => inside[name] === before[name]);
    expect(untouched.filter((name) => !isShared({ name }))).toEqual([]);

    const moved = await whenMoved(viewOf);
    expect(Object.keys(before).filter((name) => moved[name] !== before[name] && !matchesAny(PERSONAL, name))).toEqual(
      [],
    );

    const marks = new RegExp([SECRET, ...inside['runs.list'].match(/run_\w+/g)].join('|'));
    for (const operation of general.filter(({ effect }) => effect !== 'read'))
      expect((await attempt(users.outsider, operation, inputFor(operation, {}))).text).not.toMatch(marks);
    expect(await viewOf(users.insider)).toEqual(inside);
  });

  each(general.filter(({ input }) => 'scope' in input.shape))(
    '%s gives nothing of a scope that it names',
    async (_, operation) => {
      const [named, unused] = await Promise.all(
        ['theirs', 'unused'].map((scope) => attempt(users.outsider, operation, inputFor(operation, { scope }))),
      );
      expect(named).toEqual(unused);
      if (named.status === 'ok') expect(named.text).not.toMatch(/theirs|classified/);
      else expect(named.status).toBe(403);
    },
  );

  each(general.filter(({ input }) => 'runId' in input.shape))(
    '%s gives nothing of a run that it names',
    async (_, operation) => {
      const { runId } = await SEEDS.approvals(theirs());
      const answer = await attempt(users.outsider, operation, inputFor(operation, { runId }));
      expect(answer.text.includes(SECRET) || (answer.status === 'ok' && answer.text.includes(runId))).toBe(false);
    },
  );

  each(single)("%s does not reach another scope's entity", async (_, operation) => {
    const input = inputFor(operation, { scope: 'theirs', ...(await entityFor(operation, theirs())) });
    const answer = await (matchesAny(PERSONAL, operation.name)
      ? attempt(users.outsider, operation, input)
      : whenMoved((user) => attempt(user, operation, input)));
    expect(answer.status === 'ok' && answer.text.includes(SECRET)).toBe(false);
    // These name an agent, and act on the caller's own text for it.
    if (nounOf(operation) === 'instructions') return;
    if (isShared(operation)) return expect(answer.status).toBe(operation.effect === 'read' ? 'ok' : 403);
    // An entity that is named by its id alone must seem not to exist.
    expect(answer.status).toBe('scope' in input ? 403 : 404);
    // A run of one's own may be read as a case, but cases are overarching.
    if (operation.name !== 'cases.add') expect(await attempt(users.insider, operation, input)).toEqual(succeeded);
  });

  each(operations.filter(({ name }) => matchesAny(OVERARCHING, name)))(
    '%s is closed to every scope',
    async (_, operation) => {
      expect(await attempt(users.outsider, operation, inputFor(operation, { id: 'any' }))).toMatchObject({
        status: 403,
      });
    },
  );
});

describe('as each role', () => {
  each(operations)('%s', async (_, operation) => {
    const [least, ...higher] = Role.options.filter((role) => hasRole({ role }, operation.role));
    // A viewer can make nothing but tokens.
    const user = least === 'viewer' && nounOf(operation) !== 'tokens' ? users.member : users[least];
    const isPersonal = matchesAny([...PERSONAL, 'webhooks.*'], operation.name);
    const entity = namesEntity(operation) && (await entityFor(operation, { app, user, scope: 'open', words: 'plain' }));
    const input = inputFor(operation, { scope: 'open', ...entity });

    for (const role of Role.options.slice(0, Role.options.indexOf(least)))
      expect(await attempt(users[role], operation, input)).toMatchObject({ status: 403, code: 'forbidden' });
    if (operation.humanOnly)
      expect(await attempt(users.agent, operation, input)).toMatchObject({ status: 403, code: 'human_only' });
    expect(await attempt(isPersonal ? user : users[least], operation, input)).toEqual(succeeded);

    // By now the entity may be changed or gone, or be one user's alone. But no higher role is forbidden.
    const outcomes = operation.effect === 'read' && !isPersonal ? ['ok'] : ['ok', 404, 409];
    for (const role of higher) {
      const { status, text } = await attempt(users[role], operation, input);
      expect(outcomes.includes(status) || `${role}: ${text}`).toBe(true);
    }
  });
});

describe('with an Idempotency-Key', () => {
  const ALSO_MAKE = ['runs.message', 'runs.feedback', 'webhooks.rotate'];
  const makers = operations.filter(({ name, status }) => status === 201 || ALSO_MAKE.includes(name));
  const world = () => ({ app, user: users.owner, scope: 'keyed', words: 'plain' });
  const send = (name, input, idempotencyKey, user = users.owner) => user.client.call(name, input, { idempotencyKey });
  const identityOf = ({ id, name, token, secret, at }) => ({ id, name, token, secret, at });

  let backend;
  beforeAll(async () => {
    backend = await openDatabase(locateDatabase(app.home, app.env));
  });
  afterAll(() => backend.close());
  const receipts = () => backend.db.selectFrom('receipts').selectAll().execute();
  /** Leaves the store as a crash between the effect and the answer does. */
  const loseAnswers = () => backend.db.updateTable('receipts').set({ answer: null, run_id: null }).execute();

  each(makers)('%s makes one thing, for requests at once and after a crash', async (name, operation) => {
    const entity = namesEntity(operation) && (await entityFor(operation, world()));
    const input = inputFor(operation, { scope: 'keyed', ...entity });
    const answers = await Promise.all([1, 2, 3].map(() => send(name, input, name)));
    await loseAnswers();
    answers.push(await send(name, input, name), await send(name, input, name));
    const first = identityOf(answers[0]);
    expect(answers.map(identityOf)).toEqual(answers.map(() => first));
    const type = { 'runs.message': 'message.received', 'runs.feedback': 'feedback.given' }[name];
    if (type) expect(await app.events(entity, type)).toHaveLength(1);
    await expect(send('tokens.create', { label: 'another' }, name)).rejects.toMatchObject({ status: 422 });
    const secret = first.token ?? first.secret;
    if (secret) expect(JSON.stringify(await receipts())).not.toContain(secret);
  });

  test('whatever an agent can make, a run may repeat after a crash', () => {
    const usable = makers.filter(({ humanOnly, agentUses }) => !humanOnly && !agentUses);
    expect(usable.filter(({ recall }) => !recall).map(({ name }) => name)).toEqual([]);
  });

  test("an agent's call has a key, which its preview does not use up", async () => {
    const goal = 'Made by an agent.';
    const run = await app.begin([callTool('schedules.create', { cron: '0 0 1 1 *', goal }), complete()]);
    await app.approve((await app.approvals(run))[0]);
    await app.until(run, 'completed');
    expect((await app.call('schedules.list')).data.filter((each) => each.goal === goal)).toHaveLength(1);
    expect((await receipts()).filter(({ run_id }) => run_id === run.id)).toHaveLength(1);
  });

  test("keys are each user's own, and a refusal leaves its key free", async () => {
    await expect(send('tokens.create', { user: 'nobody' }, 'mine')).rejects.toMatchObject({ status: 404 });
    const made = await Promise.all([users.owner, users.member].map((user) => send('tokens.create', {}, 'mine', user)));
    expect(made.map(({ user }) => user)).toEqual(['some-owner', 'some-member']);
  });

  test('a token is shown again only to the credential that asked, and is not made again once revoked', async () => {
    const { id } = await send('tokens.create', {}, 'token');
    const sibling = await signIn(app, { user: 'some-owner' });
    await expect(send('tokens.create', {}, 'token', sibling)).rejects.toMatchObject({ code: 'already_done' });
    await app.call('tokens.delete', { id });
    await expect(send('tokens.create', {}, 'token')).rejects.toMatchObject({ code: 'already_done' });
  });

  test('any other change gets its first answer again, which is stored encrypted and goes with its run', async () => {
    const run = await SEEDS.runs(world());
    const undone = await send('runs.undo', run, 'undo');
    expect([undone.total, await send('runs.undo', run, 'undo')]).toEqual([1, undone]);
    const [{ key, answer }] = (await receipts()).filter(({ run_id }) => run_id === run.id);
    expect(Buffer.from(answer, 'base64').includes(undone.paths[0])).toBe(false);
    expect(await send('runs.delete', run, 'delete')).toEqual(await send('runs.delete', run, 'delete'));
    expect((await receipts()).map((receipt) => receipt.key)).not.toContain(key);
  });
});
