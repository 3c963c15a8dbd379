import { expect, test } from '@jest/globals';
import { createApp } from '../support/app.ts';
import { member } from '../support/cluster.ts';
import { call, callTool, complete } from '../support/model.ts';

test.each([-600, 600])(
  "a sleep and an approval's deadline take their time, with a clock %i s off Temporal's",
  async (seconds) => {
    const app = await createApp();
    const server = member(app, ['serve', '--port', app.port], app.port);
    try {
      await server.start();
      server.skewClock(seconds * 1000);
      const write = call('write_file', { path: 'a.md', content: 'a' });
      const steps = [callTool('sleep', { seconds: 6 }), write, complete('Tried.', 'partial')];
      const { id } = await app.run(steps, { ask: ['write_file'], approvalSeconds: 6 });
      const { events } = JSON.parse(await app.temporal('workflow', 'show', '-w', id, '-o', 'json'));
      expect(events.filter(({ eventType }) => eventType.endsWith('TIMER_FIRED')).length).toBeLessThanOrEqual(6);
    } finally {
      await server.kill().then(app.stop);
    }
  },
);
