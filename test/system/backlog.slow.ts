import { expect, test } from '@jest/globals';
import { createClient } from '../../src/client/index.ts';
import { MOST_WAITING } from '../../src/server/slots.ts';
import { useApp } from '../support/app.ts';
import { eventually } from '../support/helpers.ts';
import { complete, gate } from '../support/model.ts';

const app = useApp({ settings: { concurrency: 10 } });

test("a backlog that is longer than a worker keeps holds up no other user, and adds nothing to Temporal's history", async () => {
  await app.call('users.create', { name: 'light' });
  const light = createClient({ url: app.url, token: (await app.call('tokens.create', { user: 'light' })).token });
  const busy = gate();
  const backlog = [];
  while (backlog.length < 2.5 * MOST_WAITING) backlog.push(await app.begin([{ ...complete(), hold: busy.opened }]));
  const asked = () => backlog.flatMap(({ requests }) => requests).length;
  await eventually('nine calls', () => asked() >= 9);

  const other = await light.call('runs.create', { goal: app.model.script([complete()]).goal });
  await app.until(other, 'completed');
  expect(asked()).toBe(9);
  await eventually('the last call to be handed back', async () => {
    const described = await app.temporal('workflow', 'describe', '-w', backlog.at(-1).id, '-o', 'json');
    return JSON.parse(described).pendingActivities?.[0]?.attempt > 1;
  });

  busy.open();
  for (const run of backlog) await app.until(run, 'completed', { seconds: 120 });
  expect(asked()).toBe(backlog.length);
  const show = async ({ id }) =>
    JSON.parse(await app.temporal('workflow', 'show', '--workflow-id', id, '--output', 'json'));
  const attemptsIn = ({ events }) => events.filter(({ eventType }) => eventType.endsWith('ACTIVITY_TASK_STARTED'));
  const [waited, prompt] = [attemptsIn(await show(backlog.at(-1))), attemptsIn(await show(other))];
  expect(waited[0].activityTaskStartedEventAttributes.attempt).toBeGreaterThan(1);
  expect(waited).toHaveLength(prompt.length);
}, 300_000);
