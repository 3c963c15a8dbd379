// `npm run chaos`. CHAOS_SEED and CHAOS_KILLS choose the campaign. The seed fixes its choices, though not its timing.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { createApp } from './support/app.ts';
import { createCampaign, diceOf, pick } from './support/campaign.ts';
import { member, startCluster } from './support/cluster.ts';
import { needs } from './support/helpers.ts';
import { startOutside } from './support/outside.ts';
import { hasPostgres } from './support/postgres.js';

const seed = process.env.CHAOS_SEED ?? '1';
const killsEach = Math.ceil(Number(process.env.CHAOS_KILLS ?? 200) / 2);
const timeout = (killsEach * 60 + 600) * 1000;
const dice = diceOf(seed);

let outside, stop;
beforeEach(async () => {
  outside = await startOutside();
});
afterEach(async () => {
  outside.stop();
  await stop?.();
});

/** Kills a process, sometimes again as it starts, and brings it back. */
const crash = (victim) => async (round) => {
  await victim.kill();
  if (dice('again', round) < 0.2) {
    victim.launch();
    await sleep(dice('during start', round) * 2000);
    await victim.kill();
  }
  await victim.start();
};

async function wage(title, app, apis, strikes) {
  const campaign = createCampaign({ app, clients: apis.map(({ client }) => client), outside, dice, faults: true });
  const tally = {};
  async function havoc() {
    for (let round = 0; round < killsEach; round++) {
      await campaign.progress(1 + Math.floor(dice('events', round) * 80));
      await sleep(dice('moment', round) * 50);
      const name = pick(Object.keys(strikes), dice('victim', round));
      tally[name] = (tally[name] ?? 0) + 1;
      await strikes[name](round);
    }
  }
  const wrongs = await campaign.run({ least: 10, atOnce: 10, havoc });
  const { finished, events, unknown } = campaign;
  process.stderr.write(
    `${title}, seed ${seed}: ${JSON.stringify({ kills: tally, goals: finished, events, unknown })}\n`,
  );
  expect(wrongs).toEqual([]);
}

test(
  'one server on SQLite loses nothing and repeats nothing',
  async () => {
    const app = await createApp({ settings: outside.settings(2), env: { DATABASE_URL: undefined } });
    const server = member(app, ['serve', '--port', app.port], app.port);
    stop = () => server.kill().then(app.stop);
    await server.start();
    await wage('One server', app, [server], {
      server: crash(server),
      Temporal: app.killTemporal,
      'server and Temporal': (round) => {
        app.killTemporal();
        return crash(server)(round);
      },
    });
  },
  timeout,
);

if (needs('PostgreSQL', hasPostgres)) {
  test(
    'a cluster on PostgreSQL loses nothing and repeats nothing',
    async () => {
      const cluster = await startCluster({ settings: outside.settings(2) });
      const { app, apis, workers, postgres } = cluster;
      stop = cluster.stop;
      await wage('Cluster', app, apis, {
        'API 1': crash(apis[0]),
        'API 2': crash(apis[1]),
        'worker 1': crash(workers[0]),
        'worker 2': crash(workers[1]),
        Temporal: app.killTemporal,
        PostgreSQL: () => postgres.kill().then(postgres.start),
      });
    },
    timeout,
  );
}
