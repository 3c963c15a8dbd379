import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { call, callTool, complete, gate, together } from '../../support/model.ts';
import { addUser, signIn } from '../../support/users.ts';

const app = useApp({
  settings: {
    access: {
      failedSignInsPerMinute: 20,
      roles: {
        viewer: { requestsPerMinute: 10 },
        member: {
          tools: ['read_file', 'search_files', '*_file', 'delegate'],
          limits: { turns: 6, usd: 2 },
          dailyUsd: 1,
        },
      },
    },
  },
  files: {
    'context.md': 'Shared context.',
    'agents/writer.md': 'Write well.',
    'agents/judged.md': '---\nrequire: { rubric: Is polite. }\n---\n',
    'skills/tone/SKILL.md': '---\nname: tone\ndescription: How we write.\n---\nBe brief.',
    'private.md': 'classified at the root',
    'scopes/north/notes.md': 'Notes of north.',
    'scopes/south/notes.md': 'classified in the south',
    'scopes/south/context.md': 'classified context',
  },
});
const refused = (status, code) => expect.objectContaining({ status, ...(code && { code }) });
const ask = call('ask_user', { question: 'Which one?' });
const write = (path) => call('write_file', { path, content: 'x' });

async function signalApproval(run) {
  const [{ id }] = await app.approvals(run);
  const input = JSON.stringify({ approvalId: id, decision: 'approve' });
  await app.temporal('workflow', 'signal', '--workflow-id', run.id, '--name', 'decide', '--input', input);
}

test('a decide signal counts while the owner is alone, and not once there are other users', async () => {
  const alone = await app.begin([write('a.md'), complete()], { ask: ['write_file'] });
  await signalApproval(alone);
  await app.until(alone, 'completed');

  await addUser(app, 'second', 'member');
  const run = await app.begin([write('b.md'), complete()], { ask: ['write_file'] });
  await signalApproval(run);
  const refusal = await eventually('a refusal', async () => (await app.events(run, 'signal.refused'))[0]);
  expect(refusal.data.cause).toContain('access.decideBySignal');
  expect(await app.approvals(run)).toHaveLength(1);
});

describe('tokens', () => {
  test('one is shown once, says who its holder is, and reaches no file, journal or log', async () => {
    const user = await addUser(app, 'dev@example.com', 'member', ['north']);
    expect(await user.call('users.me')).toMatchObject({ role: 'member', scopes: ['north'], tokenId: user.tokenId });
    const run = await app.run([complete(`It is ${user.token}.`)], { metadata: { note: user.token } });
    expect(run.final.result.summary).toBe('It is [redacted].');
    const files = readdirSync(app.home).filter((name) => name.includes('.db'));
    const stored = files.map((name) => readFileSync(join(app.home, name), 'latin1'));
    const everything = [...stored, app.output, JSON.stringify([await app.call('tokens.list'), await app.events(run)])];
    expect(everything.some((text) => text.includes(user.token))).toBe(false);
  });

  test('a revoked one is refused, and its open stream is cut', async () => {
    const user = await addUser(app, 'leaver', 'member');
    const run = await user.begin([ask]);
    const stream = await user.client.request('runs.stream', { id: run.id });
    await user.call('tokens.delete', { id: user.tokenId });
    await expect(user.call('users.me')).rejects.toEqual(refused(401));
    await expect(stream.text()).rejects.toThrow('terminated');
  });

  test('one that has expired is refused, and is no longer listed', async () => {
    const brief = await signIn(app, { seconds: 0.2 });
    await eventually('the expiry', async () => !JSON.stringify(await app.call('tokens.list')).includes(brief.tokenId));
    await expect(brief.call('users.me')).rejects.toEqual(refused(401));
  });

  test('one that expires cannot make one that lasts longer', async () => {
    const brief = await signIn(app, { seconds: 600 });
    const { expiresAt } = await app.call('tokens.get', { id: brief.tokenId });
    const expiryOf = async (seconds) => (await brief.call('tokens.create', { seconds })).expiresAt;
    expect([await expiryOf(undefined), await expiryOf(6000)]).toEqual([expiresAt, expiresAt]);
    expect(Date.parse(await expiryOf(1))).toBeLessThan(Date.parse(expiresAt));
  });

  test("only an owner reaches another user's", async () => {
    const [one, other] = [await addUser(app, 'one', 'approver'), await addUser(app, 'other', 'member')];
    expect((await one.call('tokens.list')).data.map(({ id }) => id)).toEqual([one.tokenId]);
    await expect(one.call('tokens.create', { user: 'owner' })).rejects.toEqual(refused(403));
    await expect(one.call('tokens.delete', { id: other.tokenId })).rejects.toEqual(refused(404));
  });
});

test('the built-in owner stays, no owner is confined, and a name is taken once', async () => {
  await expect(app.call('users.delete', { id: 'owner' })).rejects.toEqual(refused(409));
  await expect(app.call('users.update', { id: 'owner', role: 'viewer' })).rejects.toEqual(refused(409));
  await expect(app.call('users.create', { name: 'owner' })).rejects.toEqual(refused(409, 'name_taken'));
  await addUser(app, 'confined', 'member', ['north']);
  await expect(app.call('users.update', { id: 'confined', role: 'owner' })).rejects.toEqual(refused(400));
});

test.each([
  ['runs', async (user) => app.until(await user.begin([complete()]), 'completed')],
  ['schedules', (user) => user.call('schedules.create', { goal: 'Report.', cron: '0 9 * * *', paused: true })],
])("a deleted user's name is refused until their %s are gone", async (noun, leave) => {
  const name = `left-${noun}`;
  const { id } = await leave(await addUser(app, name, 'member'));
  await app.call('users.delete', { id: name });
  await expect(app.call('users.create', { name })).rejects.toEqual(refused(409, 'name_taken'));
  await app.call(`${noun}.delete`, { id });
  expect((await app.call('users.create', { name })).name).toBe(name);
});

describe("a run has its user's rights as they are now", () => {
  test.each([
    ['deleted', 'users.delete', {}],
    ['demoted', 'users.update', { role: 'viewer' }],
    ['moved', 'users.update', { scopes: ['south'] }],
  ])("a %s user's run takes no further step", async (name, operation, change) => {
    const user = await addUser(app, name, 'member');
    const { opened, open } = gate();
    const run = await user.begin([{ ...write(`${name}.md`), hold: opened }, complete()]);
    await eventually('a request', () => run.requests.length);
    await app.call(operation, { id: name, ...change });
    open();
    expect((await app.until(run, 'failed')).error.code).toBe('no_rights');
    expect([app.has(`${name}.md`), run.requests.length]).toEqual([false, 1]);
  });

  test("a demotion takes away the old role's tools and limits", async () => {
    const user = await addUser(app, 'was-approver', 'approver');
    const calls = together(callTool('sleep', { seconds: 1 }), callTool('made_up'));
    const run = await user.begin([ask, calls, complete()], { limits: { turns: 50 } });
    await app.until(run, 'waiting');
    await app.call('users.update', { id: user.name, role: 'member' });
    await user.call('runs.message', { id: run.id, text: 'This one.' });
    expect((await app.until(run, 'completed')).limits).toEqual({ turns: 6, usd: 2 });
    expect(run.requests[2].results.map(({ text }) => text)).toEqual([
      expect.stringMatching(/^error \(not_allowed\): The role member may not use sleep/),
      expect.stringMatching(/^error \(unknown_tool\)/),
    ]);
  });

  test("nobody steers a run with more rights than their own, and a member cannot touch another's", async () => {
    const [member, approver] = [await addUser(app, 'peer', 'member'), await addUser(app, 'lead', 'approver')];
    const [owners, members] = [await app.begin([ask]), await (await addUser(app, 'mate', 'member')).begin([ask])];
    const say = (user, { id }) => user.call('runs.message', { id, text: 'Do it.' });
    await expect(say(member, members)).rejects.toEqual(refused(403));
    await expect(member.call('runs.cancel', { id: members.id })).rejects.toEqual(refused(403));
    await expect(say(approver, owners)).rejects.toEqual(refused(403));
    await approver.call('runs.pause', { id: owners.id });
    await expect(approver.call('runs.resume', { id: owners.id })).rejects.toEqual(refused(403));
    expect((await say(approver, members)).user).toBe('mate');
  });
});

describe("a role's allowance", () => {
  test('it bounds tools and limits, at the start, at a resume and in a fork', async () => {
    const user = await addUser(app, 'bounded', 'member');
    await expect(user.begin([], { limits: { usd: 3 } })).rejects.toThrow('limits.usd: the role member is allowed 2');
    const run = await user.begin([call('search_files'), complete()], { limits: { turns: 1 } });
    expect((await app.until(run, 'paused')).limits).toEqual({ turns: 1, usd: 2 });
    expect(run.requests[0].body.tools.map(({ name }) => name)).not.toContain('shell');
    const resuming = user.call('runs.resume', { id: run.id, limits: { turns: 7 } });
    await expect(resuming).rejects.toEqual(refused(403, 'over_allowance'));

    const owners = await app.run([call('search_files'), complete()]);
    const fork = await user.call('runs.fork', { id: owners.id, afterTurn: 1 });
    expect(await app.until(fork, 'completed')).toMatchObject({ user: 'bounded', limits: { turns: 6, usd: 2 } });
  });

  test('a daily total pauses the sub-agent that reaches it and its root, and refuses more', async () => {
    const user = await addUser(app, 'spender', 'member');
    const child = app.model.script([{ ...call('search_files'), usage: { output_tokens: 110_000 } }, complete()]);
    const run = await user.begin([callTool('delegate', { goal: child.goal }), complete()]);
    const paused = await app.until(run, 'paused');
    expect([paused.reason, child.requests.length]).toEqual(['allowance', 1]);
    await expect(user.begin([])).rejects.toEqual(refused(403, 'over_allowance'));
    await app.call('users.update', { id: user.name, role: 'approver' });
    await user.call('runs.resume', { id: run.id });
    await app.until(run, 'completed');
  });

  test('no judge is paid past a daily total', async () => {
    const user = await addUser(app, 'judged', 'member');
    const run = await user.begin([{ ...complete(), usage: { output_tokens: 110_000 } }], { agent: 'judged' });
    expect((await app.until(run, 'paused')).reason).toBe('allowance');
    expect(await app.events(run, 'model.consulted')).toEqual([]);
  });
});

test('a service records on whose behalf it decides and writes', async () => {
  const service = await addUser(app, 'chat-bot', 'approver');
  const run = await service.begin([write('c.md'), complete()], { ask: ['write_file'] });
  const [{ id }] = await app.approvals(run);
  const onBehalfOf = 'manager@example.com';
  await service.call('runs.message', { id: run.id, text: 'Hurry.', onBehalfOf });
  await service.call('approvals.decide', { id, decision: 'approve', onBehalfOf });
  for (const type of ['message.received', 'approval.decided'])
    expect((await app.events(run, type))[0].data.by).toEqual({ kind: 'person', name: 'chat-bot', onBehalfOf });
});

describe('a run in a scope', () => {
  const read = (path) => call('read_file', { path });
  const failures = ({ results }) => results.map(({ is_error }) => !!is_error);

  test('it reads what is shared and changes none of it', async () => {
    const run = await app.run(
      [
        together(...['context.md', 'agents/writer.md', 'skills/tone/SKILL.md', 'notes.md'].map(read)),
        call('search_files', { glob: 'skills/**', pattern: 'brief' }),
        together(write('agents/writer.md'), callTool('delete_file', { path: 'skills/tone/SKILL.md' })),
        complete('Could not.', 'blocked'),
      ],
      { scope: 'north' },
    );
    expect(run.requests[1].heard).toMatch(/Shared context[^]*Write well[^]*Be brief[^]*Notes of north/);
    expect(run.requests[2].heard).toContain('skills/tone/SKILL.md:5:Be brief.');
    expect(failures(run.requests[3])).toEqual([true, true]);
    expect([app.read('agents/writer.md'), app.has('skills/tone/SKILL.md')]).toEqual(['Write well.', true]);
  });

  test('it is told to write a context.md of its own, where it tries to change the shared one', async () => {
    const changes = together(
      call('edit_file', { path: 'context.md', old: 'Shared', new: 'Our' }),
      callTool('delete_file', { path: 'context.md' }),
      callTool('move_file', { from: 'context.md', to: 'old.md' }),
      call('edit_file', { path: 'AGENTS.md', old: 'a', new: 'b' }),
    );
    const run = await app.run([changes, complete('Could not.', 'blocked')], { scope: 'north' });
    expect(run.requests[1].results.map(({ text }) => text)).toEqual([
      ...Array(3).fill(expect.stringMatching(/^error \(shared_file\)[^]*write_file/)),
      expect.stringContaining('There is no file AGENTS.md'),
    ]);
  });

  test('it sees nothing of another scope or of the root, by prompt, path, link, search or operation', async () => {
    const south = await app.run([complete('classified result')], { scope: 'south', goal: 'classified goal' });
    symlinkSync('../south', join(app.workspace, 'scopes/north/door'));
    symlinkSync('../scopes/south', join(app.workspace, 'skills/door'));
    const paths = ['../south/notes.md', 'door/notes.md', 'skills/door/notes.md', 'skills/../../../private.md'];
    const steps = [
      together(...paths.map(read), callTool('runs.get', { id: south.id })),
      together(
        ...[undefined, 'skills/**', 'skills/door/**'].map((glob) => call('search_files', { glob, pattern: 'classi' })),
        callTool('runs.list'),
      ),
      complete(),
    ];
    const run = await app.run(steps, { scope: 'north' });
    expect(failures(run.requests[1])).toEqual([true, true, true, true, true]);
    expect(failures(run.requests[2])).toEqual([false, false, false, false]);
    expect(JSON.stringify(run.requests.at(-1).body)).not.toContain('classified');
  });
});

describe('rate limits', () => {
  const me = (token) => app.http('GET', '/v1/me', undefined, { authorization: `Bearer ${token}` });

  test('a user who asks too often is told when to come back, and nobody else is held up', async () => {
    const { token } = await addUser(app, 'poller', 'viewer');
    const answers = await Promise.all(Array.from({ length: 12 }, () => me(token)));
    const refusals = answers.filter(({ status }) => status === 429);
    expect(refusals).toHaveLength(2);
    expect(refusals[0].json().code).toBe('rate_limited');
    expect(Number(refusals[0].headers.get('retry-after'))).toBeGreaterThan(0);
    expect((await app.call('users.me')).name).toBe('owner');
  });

  test('failed sign-ins are limited, and lock out no valid token', async () => {
    for (let guess = 0; guess < 20; guess++) await me(`guess-${guess}`);
    expect((await me('another-guess')).status).toBe(429);
    expect((await me((await signIn(app, {})).token)).status).toBe(200);
  });
});

test('only an approver or owner who reaches every scope is offered Temporal UI', async () => {
  const { id } = await app.run([complete()], { scope: 'north' });
  const users = [
    await addUser(app, 'free-approver', 'approver'),
    await addUser(app, 'confined-approver', 'approver', ['north']),
    await addUser(app, 'free-member', 'member'),
  ];
  const views = await Promise.all(users.map((user) => user.call('runs.get', { id })));
  expect(views.map(({ temporalUrl }) => temporalUrl)).toEqual([expect.stringContaining(id), null, null]);
});
