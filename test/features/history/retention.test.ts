import { expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';
import { call, complete } from '../../support/model.ts';

const app = useApp({ settings: { retentionDays: 2 / 86_400 } });

test('an ended run is deleted after the retention, and an older unfinished one and the files are kept', async () => {
  const waiting = await app.begin([call('ask_user', { question: 'Which?' })]);
  await app.until(waiting, 'waiting');
  const ended = await app.run([call('write_file', { path: 'report.md', content: 'Kept.' }), complete()]);

  await eventually('the deletion', async () => (await app.http('GET', `/v1/runs/${ended.id}`)).status === 404);
  expect(Date.now() - Date.parse(ended.final.updatedAt)).toBeGreaterThanOrEqual(2000);
  expect((await app.call('runs.list')).data.map(({ id }) => id)).toEqual([waiting.id]);
  expect(app.read('report.md')).toBe('Kept.');
});
