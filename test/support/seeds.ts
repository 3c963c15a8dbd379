// What the test of every operation builds its inputs from. A new kind of entity needs a seed here.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { jsonSchemaOf } from '../../src/core/tools/tool.ts';
import { eventually } from './helpers.ts';
import { apiError, call, callTool, complete } from './model.ts';

const fresh = () => `n${randomUUID().slice(0, 8)}`;
const SKILL = '---\ndescription: A skill.\n---\nDo it so.';
const CASE = JSON.stringify({ goal: 'Finish.', replies: [complete()] });

/** Where the seeded webhooks deliver. */
export const receiver = {
  url: '',
  async start() {
    const server = createServer((_, response) => response.setHeader('connection', 'close').end());
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    receiver.url = `http://127.0.0.1:${server.address().port}`;
  },
};

/** The workspace that the seeds count on. */
export const FILES = { 'agents/tested.md': 'Be brief.', 'evals/tested/finish.yaml': CASE };

async function runUntil({ app, user, scope, words }, status, steps, more = {}) {
  const run = await user.begin(steps, { goal: words, scope, metadata: { topic: words }, ...more });
  await app.until(run, status);
  return run;
}

const write = (words) => call('write_file', { path: `${fresh()}.md`, content: words });

async function completedRun(world) {
  const steps = [
    write(world.words),
    call('find_tools', { query: `zzz${world.words}` }),
    complete(world.words, 'partial'),
  ];
  return { id: (await runUntil(world, 'completed', steps)).id };
}

async function waitingRun(world) {
  return { id: (await runUntil(world, 'waiting', [call('ask_user', { question: world.words })])).id };
}

async function openApproval(world, step = write(world.words)) {
  const run = await runUntil(world, 'waiting', [step, call('ask_user', { question: 'More?' })], {
    ask: ['write_file'],
  });
  return { id: (await world.app.approvals(run))[0].id, runId: run.id };
}

async function saved({ app }, operation, source) {
  const id = fresh();
  await app.call(operation, { id, source });
  return { id };
}

function agentWithCase({ app }, source = CASE) {
  const agent = fresh();
  app.write(`agents/${agent}.md`, 'Be brief.');
  app.write(`evals/${agent}/finish.yaml`, source);
  return { agent };
}

async function evaluation({ app }, more) {
  return { id: (await app.call('evals.create', { repeats: 1, ...more })).id };
}

async function leaves(app, operation, entity, status) {
  await eventually(`more than ${status}`, async () => (await app.call(operation, entity)).status !== status);
  return entity;
}

async function candidate(world) {
  const proposal = { ...agentWithCase(world), source: 'Be briefer.', repeats: 1 };
  const { id } = await world.app.call('candidates.create', proposal);
  return leaves(world.app, 'candidates.get', { id }, 'evaluating');
}

/**
 * By operation, or else by noun: makes an entity, and returns the fields that name it. It is made by `user`, in
 * `scope`, and says `words` wherever it can.
 */
export const SEEDS = {
  runs: completedRun,
  'runs.cancel': waitingRun,
  'runs.pause': waitingRun,
  'runs.resume': async (world) => ({
    id: (await runUntil(world, 'paused', [call('search_files'), complete()], { limits: { turns: 1 } })).id,
    limits: { turns: 5 },
  }),
  async 'runs.redo'(world) {
    const run = await completedRun(world);
    await world.user.call('runs.undo', run);
    return run;
  },
  async 'runs.attachment'(world) {
    const path = `${fresh()}.pdf`;
    await world.user.call('files.write', { path, scope: world.scope, content: `%PDF-1.4 ${world.words}` });
    const run = await runUntil(world, 'completed', [call('read_file', { path }), complete()]);
    const [finished] = await world.app.events(run, 'tool.finished');
    return { id: run.id, name: finished.data.media[0].attachment };
  },
  approvals: openApproval,
  async grants(world) {
    const { id, runId } = await openApproval(world, callTool('runs.cancel', { id: 'run_none' }));
    await world.app.approve({ id }, { remember: 'run' });
    await eventually('the question', async () => (await world.app.call('runs.get', { id: runId })).question);
    return { id: (await world.app.call('grants.list', { runId })).data[0].id };
  },
  async files({ user, scope, words }) {
    const { path } = await user.call('files.write', { path: `${words}-${fresh()}.md`, scope, content: words });
    return { path };
  },
  schedules: async ({ user, scope, words }) => ({
    id: (await user.call('schedules.create', { cron: '0 0 1 1 *', goal: words, scope })).id,
  }),
  async memories({ user, scope, words }) {
    return { id: (await user.call('memories.create', { scope, text: `Some words, ${words}, ${fresh()}.` })).id };
  },
  webhooks: async ({ user, scope, words }) => ({
    id: (await user.call('webhooks.create', { url: receiver.url, scope, description: words })).id,
  }),
  async instructions({ user, words }) {
    await user.call('instructions.save', { id: 'tested', text: words });
    return { id: 'tested' };
  },
  cases: async (world) => ({ id: 'finish', ...agentWithCase(world) }),
  'cases.draft': completedRun,
  'cases.add': completedRun,
  async 'cases.dismiss'(world) {
    const { id } = await runUntil(world, 'failed', [apiError(400, 'invalid_request_error')]);
    await eventually('a proposal', async () => JSON.stringify(await world.app.call('cases.proposed')).includes(id));
    return { id };
  },
  evals: async (world) => leaves(world.app, 'evals.get', await evaluation(world, agentWithCase(world)), 'running'),
  'evals.cancel': (world) => evaluation(world, { ...agentWithCase(world), repeats: 20 }),
  candidates: candidate,
  async 'candidates.delete'(world) {
    return { id: (await world.app.call('candidates.withdraw', await candidate(world))).id };
  },
  async versions(world) {
    const { agent } = agentWithCase(world);
    await world.app.begin([complete()], { agent });
    return { id: (await world.app.call('versions.list', { agent })).data[0].id };
  },
  agents: (world) => saved(world, 'agents.save', 'Be brief.'),
  skills: (world) => saved(world, 'skills.save', SKILL),
  users: async ({ app }) => ({ id: (await app.call('users.create', { name: fresh() })).name }),
  tokens: async ({ user, words }) => ({ id: (await user.call('tokens.create', { label: words })).id }),
};

/** For required fields whose schema does not say enough, by OPERATION.FIELD or by field. */
const SAMPLES = {
  cron: () => '0 0 1 1 *',
  name: fresh,
  agent: () => 'tested',
  url: () => receiver.url,
  'cases.save.source': () => CASE,
  afterTurn: () => 1,
  'skills.save.source': () => SKILL,
};

function sampleOf({ anyOf, enum: choices, type, minimum = 1, properties, required = [] }) {
  if (anyOf) return sampleOf(anyOf[0]);
  if (choices) return choices[0];
  if (type === 'object') return Object.fromEntries(required.map((field) => [field, sampleOf(properties[field])]));
  return { string: 'Some words.', integer: minimum, number: minimum, boolean: false, array: [] }[type];
}

export const nounOf = ({ name }) => name.split('.')[0];

/** Whether an operation is about one entity that must exist first. */
export function namesEntity({ route, input }) {
  return route.includes('/:') || ['path', 'runId'].some((field) => input.shape[field]?.safeParse(undefined).error);
}

export function seedNameOf(operation) {
  const name = [operation.name, nounOf(operation)].find((each) => each in SEEDS);
  if (!name) throw new Error(`${operation.name} cannot be exercised: it needs a seed in test/support/seeds.ts.`);
  return name;
}

const unchanged = new Map();

/** An entity for an operation to work on. Operations that only read share theirs. */
export function entityFor(operation, world) {
  const name = seedNameOf(operation);
  if (operation.effect !== 'read') return SEEDS[name](world);
  const key = [name, world.user.name, world.scope].join();
  if (!unchanged.has(key)) unchanged.set(key, SEEDS[name](world));
  return unchanged.get(key);
}

/** A valid input: what the entity and the scope give, and a sample for each other field that is required. */
export function inputFor({ name, input }, known) {
  const { properties = {}, required = [] } = jsonSchemaOf(input);
  const samples = required.map((field) => {
    const sample = SAMPLES[`${name}.${field}`] ?? SAMPLES[field];
    return [field, sample ? sample() : sampleOf(properties[field])];
  });
  return Object.fromEntries([...samples, ...Object.entries(known).filter(([field]) => field in properties)]);
}
