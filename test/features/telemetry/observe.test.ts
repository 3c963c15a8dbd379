import { expect, test } from '@jest/globals';
import { createFeed } from '../../../src/core/journal/feed.ts';
import { observeRuns } from '../../../src/features/telemetry/observe.ts';

test("bare word of a long run from another process passes on what is new, and leaves the run's past unread", async () => {
  const journal = Array.from({ length: 1000 }, (_, index) => ({
    seq: index + 1,
    type: index === 0 ? 'run.created' : 'notice.sent',
    at: index < 970 ? '2020-01-01T00:00:00.000Z' : '2999-01-01T00:00:00.000Z',
    data: { agent: { name: 'default' } },
  }));
  const read = new Set();
  const page = async (_, { after = 0, through, limit, newestFirst }) => {
    const range = journal.slice(after, through);
    const found = (newestFirst ? range.reverse() : range).slice(0, limit);
    for (const { seq } of found) read.add(seq);
    return found;
  };
  async function* scan(id, query) {
    yield* await page(id, query);
  }

  const [feed, heard] = [createFeed(), []];
  const observation = observeRuns({ feed, events: { page, scan } }, console, async ({ seq }) => heard.push(seq));
  feed.publish({ runId: 'long' });
  feed.publish({ runId: 'long' });
  await observation.stop();
  expect(heard).toEqual(journal.slice(970).map(({ seq }) => seq));
  expect(read.size).toBeLessThan(100);
});
