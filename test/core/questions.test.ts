// The rules for which message answers which question, on a journal with no server.

import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { createStore } from '../../src/core/journal/index.ts';
import { answers } from '../../src/core/journal/migrations/014-answers.ts';
import { openSqlite } from '../../src/core/journal/sqlite.ts';
import { suspendCall } from '../../src/core/run/calls.ts';
import { findCall } from '../../src/core/run/conversation.ts';
import { pauseRun, receiveMessage, resumeRun } from '../../src/core/run/lifecycle.ts';
import { NO_USAGE } from '../../src/core/run/usage.ts';
import { runSetup } from '../support/run-setup.ts';

const person = { kind: 'person', name: 'owner' };
let store;
beforeEach(async () => {
  store = createStore(await openSqlite(':memory:', {}), (text) => text);
});
afterEach(() => store.close());

const update = (id, decide) => store.journal.update(id, decide);
const questionOf = async (id) => (await store.runs.find(id)).question;
const say = (id, addressing, by = person) => update(id, (tx) => receiveMessage(tx, 'Yes', by, addressing));
const pause = (id) => update(id, (tx) => pauseRun(tx, 'person', 'Paused.', person));
const wait = (id, callId, waiting) =>
  update(id, (tx) => suspendCall(tx, findCall(tx.state.conversation, callId), waiting));
const ask = (id, callId, text) => wait(id, callId, { reason: 'answer', question: { text } });

/** A run whose first reply makes these calls. */
async function begin(id, callIds, setup) {
  await store.journal.create(id, runSetup(id, setup));
  const calls = callIds.map((callId) => ({ id: callId, tool: 'ask_user', label: '', effect: 'read' }));
  const content = [{ type: 'text', text: 'Go on?' }, ...callIds.map((each) => ({ type: 'tool_use', id: each }))];
  await update(id, (tx) => {
    tx.emit('run.claimed', { execution: 'first' });
    tx.emit('model.replied', { turn: 1, saw: 1, content, calls, stopReason: '', model: 'any', usage: NO_USAGE });
  });
}

test('an answer reaches the question that it names, once, even where the next has the same words', async () => {
  await begin('run', ['a', 'b']);
  await ask('run', 'a', 'Sure?');
  const { id: questionId } = await questionOf('run');
  await say('run', { questionId });
  await expect(say('run', { questionId })).rejects.toMatchObject({ status: 409, code: 'question_closed' });
  await ask('run', 'b', 'Sure?');
  await expect(say('run', { questionId })).rejects.toMatchObject({ status: 409 });
  expect(await store.events.page('run', { types: ['message.received'] })).toMatchObject([{ data: { answers: 'a' } }]);
});

test('a question stays open through a pause, a steering message and an agent, until it is answered', async () => {
  await begin('run', ['a']);
  await ask('run', 'a', 'Sure?');
  const question = await questionOf('run');
  await say('run', { questionId: null });
  const agent = { kind: 'agent', name: 'other' };
  await expect(say('run', { questionId: question.id }, agent)).rejects.toMatchObject({ code: 'human_only' });
  await pause('run');
  await say('run');
  expect(await questionOf('run')).toEqual(question);
  await update('run', (tx) => resumeRun(tx, person));
  expect(await questionOf('run')).toEqual(question);
  await pause('run');
  await say('run', { questionId: question.id });
  expect(await store.runs.find('run')).toMatchObject({ status: 'paused', question: null });
});

test('so does the question of a reply with no call, and both kinds are listed while paused', async () => {
  await begin('plain', []);
  await begin('asking', ['a']);
  await ask('asking', 'a', 'Sure?');
  await begin('silent', ['a']);
  await update('silent', (tx) => tx.emit('plan.updated', { steps: [{ title: '"question":{', status: 'done' }] }));
  const question = await questionOf('plain');
  for (const id of ['plain', 'asking', 'silent']) await pause(id);
  await say('plain');
  await say('plain', { questionId: null });
  expect(await store.runs.ids({ waitsFor: 'answer', status: ['waiting', 'paused'] })).toEqual(['asking', 'plain']);
  expect(await store.runs.ids({ waitsFor: 'answer' })).toEqual([]);

  await update('plain', (tx) => resumeRun(tx, person));
  expect(await store.runs.find('plain')).toMatchObject({ status: 'waiting', question });
  await say('plain', { questionId: question.id });
  expect(await store.runs.find('plain')).toMatchObject({ status: 'running', question: null });
  expect((await store.journal.read('plain')).conversation.unread).toHaveLength(3);
});

test('two attempts at one request store one message', async () => {
  await begin('run', []);
  await Promise.all([1, 2].map(() => say('run', { requestId: 'same' })));
  expect(await store.events.page('run', { types: ['message.received'] })).toHaveLength(1);
});

test('questions that were open in a store of version 0.1.0 get ids that answer them', async () => {
  await begin('plain', []);
  await begin('paused', ['a']);
  await ask('paused', 'a', 'Paused?');
  await pause('paused');
  await begin('root', ['a']);
  await wait('root', 'a', { reason: 'child', childId: 'child' });
  await begin('child', ['a'], { parentId: 'root', rootId: 'root' });
  await ask('child', 'a', 'Child?');
  const need = { childId: 'child', reason: 'answer', question: { text: 'Child?', from: 'child' } };
  await update('root', (tx) => tx.emit('child.waiting', need));
  await sql`update runs set progress = json_set(progress, '$.question', null)`.execute(store.db);
  await sql`drop table receipts`.execute(store.db);

  await answers.up(store.db);
  store.journal.forget('root');
  const question = await questionOf('child');
  expect(await questionOf('root')).toEqual({ ...question, from: 'child' });
  await pause('root');
  expect(await questionOf('root')).toEqual({ ...question, from: 'child' });
  for (const id of ['plain', 'paused', 'child']) {
    await say(id, { questionId: (await questionOf(id)).id });
    expect(await questionOf(id)).toBeNull();
  }
});
