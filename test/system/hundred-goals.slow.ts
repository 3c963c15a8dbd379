import { afterAll, expect, test } from '@jest/globals';
import { createCampaign, diceOf } from '../support/campaign.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually, needs } from '../support/helpers.ts';
import { startOutside } from '../support/outside.ts';
import { hasPostgres } from '../support/postgres.js';

let outside, cluster;
afterAll(async () => {
  outside?.stop();
  await cluster?.stop();
});

if (needs('PostgreSQL', hasPostgres)) {
  test('100 goals complete, with each effect once and each stream whole, while everything is killed in turn', async () => {
    outside = await startOutside();
    cluster = await startCluster({ settings: outside.settings() });
    const { app, apis, members, postgres } = cluster;
    const campaign = createCampaign({ app, clients: apis.map(({ client }) => client), outside, dice: diceOf(1) });

    async function havoc() {
      for (const [index, victim] of [...members, postgres].entries()) {
        await eventually('more goals to finish', () => campaign.finished >= 12 * index, 300);
        await campaign.progress(100);
        await victim.kill();
        campaign.deaths.push(Date.now());
        await victim.start();
      }
    }
    expect(await campaign.run({ least: 100, atOnce: 20, havoc })).toEqual([]);
    expect(campaign.finished).toBeGreaterThanOrEqual(100);
    expect(outside.sent.length).toBeGreaterThan(60);
  }, 900_000);
}
