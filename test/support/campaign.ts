// Goals pursued as a careful user would pursue them while things break, and the audit of what came of them.
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from './helpers.ts';
import { apiError, call, callTool, complete } from './model.ts';

/** A number in [0, 1) that depends only on the seed and on what is asked, and so not on timing. */
export const diceOf =
  (seed) =>
  (...question) =>
    hash('sha256', JSON.stringify([seed, ...question]), 'buffer').readUInt32BE() / 2 ** 32;

export const pick = (items, roll) => items[Math.floor(roll * items.length)];

/** A run that is silent for this long is stuck. */
const STUCK_MS = 180_000;
const END = '<end>';
const append = (path, line) => call('edit_file', { path, old: END, new: `${line}\n${END}` });
const MODEL_FAULTS = [
  apiError(529, 'overloaded_error'),
  apiError(429, 'rate_limit_error', 'Slow down.', { 'retry-after': '1' }),
  { drop: true },
];

/** With `faults`, the model fails and drops its stream, the MCP server hangs, and the user's streams are cut. */
export function createCampaign({ app, clients, outside, dice, faults }) {
  const goals = [];
  const befalls = (chance, ...question) => faults && dice(...question) < chance;
  let turn = 0;
  const anyClient = () => clients[turn++ % clients.length];
  app.write('shared.md', END);
  const hangs = (tool, text) => befalls(0.04, 'hang', tool, text);
  // Some calls are slow, so that faults find them under way.
  const slowness = (text) => (befalls(0.5, 'slow', text) ? 2000 : 100);
  outside.answer = (tool, text) =>
    hangs(tool, text) ? new Promise(() => {}) : sleep(tool === 'send' ? slowness(text) : 100);

  /** Tries again, on any API, for as long as the answer is none or 503. */
  async function insist(request) {
    for (const deadline = Date.now() + STUCK_MS; ; await sleep(200)) {
      try {
        return await request(anyClient());
      } catch (error) {
        if ((error.status ?? 503) !== 503 || Date.now() > deadline) throw error;
      }
    }
  }

  function scriptFor(name) {
    const steps = [
      append(`${name}.md`, name),
      call('read_file', { path: `${name}.md` }),
      callTool('outside/look_up', { text: name }),
      callTool('outside/send', { text: name }),
      append('shared.md', name),
      call('ask_user', { question: 'Anything else?' }),
      // An outcome of "achieved" would be sent back after a denied or interrupted call.
      complete(name, 'partial'),
    ];
    app.write(`${name}.md`, END);
    return app.model.script(({ step, attempt }) => {
      const fails = attempt === 1 && befalls(0.1, 'model', name, step);
      return fails ? pick(MODEL_FAULTS, dice('fault', name, step)) : steps[step];
    }, name);
  }

  async function respond(goal, { type, data }) {
    const { id, name, decision } = goal;
    if (type === 'model.replied') goal.repliesHeardAt.push(Date.now());
    if (type === 'tool.finished' && data.tool === 'outside/send') goal.sendEndedAt = Date.now();
    if (type === 'approval.requested') {
      goal.sendBeganAt = Date.now();
      // "Already settled" acknowledges an earlier try whose answer was lost.
      await insist((client) => client.call('approvals.decide', { id: data.id, decision })).catch((error) => {
        if (error.code !== 'already_settled') throw error;
      });
    } else if (type === 'tool.waiting') {
      await insist(async (client) => {
        if ((await client.call('runs.get', { id })).question)
          await client.call('runs.message', { id, text: `No, ${name}.` });
      });
    }
  }

  async function follow(goal) {
    let heardAt = Date.now();
    for (let ended = false; !ended; ) {
      if (Date.now() - heardAt > STUCK_MS)
        return goal.troubles.push(`is stuck after ${JSON.stringify(goal.heard.at(-1))}`);
      const options = { after: goal.heard.at(-1)?.seq, signal: AbortSignal.timeout(20_000) };
      try {
        for await (const event of anyClient().follow(goal.id, options)) {
          if (!event.seq) continue;
          goal.heard.push(event);
          campaign.events += 1;
          heardAt = Date.now();
          ended ||= event.type === 'run.status' && ['completed', 'failed', 'cancelled'].includes(event.data.status);
          await respond(goal, event);
          if (befalls(0.05, 'cut', goal.name, event.seq)) break;
        }
      } catch (error) {
        if (!options.signal.aborted) return goal.troubles.push(`met ${error.status}: ${error.message}`);
      }
    }
  }

  async function pursue() {
    const name = `goal-${goals.length}`;
    const decision = dice('deny', name) < 0.15 ? 'deny' : 'approve';
    const goal = { name, decision, script: scriptFor(name), heard: [], repliesHeardAt: [], troubles: [] };
    goals.push(goal);
    const request = { goal: goal.script.goal, metadata: { name } };
    goal.id = (await insist((client) => client.call('runs.create', request, { idempotencyKey: name }))).id;
    await follow(goal);
    campaign.finished += 1;
  }

  /** What is wrong with one goal, in words. */
  async function audit({ id, name, decision, script, heard, troubles, sendBeganAt, sendEndedAt, repliesHeardAt }) {
    const events = await app.events({ id });
    const dataOf = (type) => events.filter((event) => event.type === type).map(({ data }) => data);
    const replies = events.filter(({ type }) => type === 'model.replied');
    const late = dataOf('tool.resolved');
    const [ownEdit, , , send, sharedEdit] = dataOf('tool.finished').map(
      (result) => late.find(({ callId }) => callId === result.callId) ?? result,
    );
    const mayBeLost = hangs('send', name) || campaign.deaths.some((at) => sendBeganAt <= at && at <= sendEndedAt);
    const paid = ['model.replied', 'model.retrying', 'model.discarded'].flatMap(dataOf);
    const isCounted = (step) =>
      script.requests.filter((request) => request.step === step).length <=
      paid.filter(({ turn }) => turn === step + 1).length;
    campaign.late += late.length;
    const linesIn = (path) =>
      app
        .read(path)
        .split('\n')
        .filter((line) => line === name).length;
    const asReported = (times, result) =>
      result?.status === 'unknown' ? times <= 1 : times === Number(result?.status === 'ok');
    campaign.unknown += [send, sharedEdit].filter((result) => result?.status === 'unknown').length;

    const { data: runs } = await app.call('runs.list', { metadata: [`name:${name}`] });
    const promises = {
      'is one run, which has completed': runs.length === 1 && runs[0].status === 'completed',
      'has each step once': replies.length === 7 && dataOf('tool.finished').length === 7,
      'has its decision once':
        dataOf('approval.decided')
          .map((each) => each.decision)
          .join() === decision,
      'has its message once': dataOf('message.received').length === 1,
      'passed its message on': script.requests.at(-1)?.heard.includes(`No, ${name}.`),
      'sent once, or says that it did not or cannot know': asReported(outside.timesSent(name), send),
      'sent only if approved': decision === 'approve' ? send?.status !== 'error' : outside.timesSent(name) === 0,
      'edited its own file once': ownEdit?.status === 'ok' && linesIn(`${name}.md`) === 1,
      'edited the shared file as it reports': asReported(linesIn('shared.md'), sharedEdit),
      'knows what came of its call, unless the answer or the worker was lost': send?.status !== 'unknown' || mayBeLost,
      'counted every call to the model': script.requests.every(({ step }) => isCounted(step)),
      'paid for no stored reply again': script.requests.every(
        // A worker that stalled just before its request sends it on waking, when it has been counted as cut off.
        ({ step, at }) => at <= repliesHeardAt[step] || dataOf('model.discarded').some(({ turn }) => turn === step + 1),
      ),
      'has a journal with no gap': events.every(({ seq }, index) => seq === index + 1),
      'was streamed whole':
        JSON.stringify(heard) === JSON.stringify(events.slice(0, heard.length)) && replies.at(-1)?.seq < heard.length,
    };
    const broken = Object.keys(promises).filter((promise) => !promises[promise]);
    const results = JSON.stringify(dataOf('tool.finished').map(({ status, summary }) => `${status}: ${summary}`));
    return [...troubles, ...broken.map((promise) => `no longer ${promise}: ${results}`)].map(
      (text) => `${name} ${text}`,
    );
  }

  const campaign = {
    /** Counts, so far: events heard, goals finished, calls whose outcome is unknown, and results that came late. */
    events: 0,
    finished: 0,
    unknown: 0,
    late: 0,
    /** When a process that works on runs was killed. */
    deaths: [] as number[],
    /** Keeps `atOnce` goals going until there have been `least` of them and `havoc` is over. Returns what is wrong. */
    async run({ least, atOnce, havoc }) {
      let raging = true;
      const lane = async () => {
        while (raging || goals.length < least) await pursue();
      };
      await Promise.all([...Array.from({ length: atOnce }, lane), havoc().finally(() => (raging = false))]);
      const wrongs = [];
      for (const goal of goals) wrongs.push(...(await audit(goal)));
      return wrongs;
    },
    /** Waits for this many more events, so that what follows hits work under way. */
    progress(events) {
      const target = campaign.events + events;
      return eventually('runs to move', () => campaign.events >= target, STUCK_MS / 1000);
    },
  };
  return campaign;
}
