// `npm run chaos`. CHAOS_SEED and CHAOS_FAULTS choose the campaign. The seed fixes its choices, though not its timing.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { createApp } from '../support/app.ts';
import { createCampaign, diceOf, pick } from '../support/campaign.ts';
import { member, startCluster } from '../support/cluster.ts';
import { needs } from '../support/helpers.ts';
import { startOutside } from '../support/outside.ts';
import { hasPostgres } from '../support/postgres.js';

const seed = process.env.CHAOS_SEED ?? '1';
const faultsEach = Math.ceil(Number(process.env.CHAOS_FAULTS ?? 200) / 2);
const timeout = (faultsEach * 60 + 600) * 1000;
const dice = diceOf(seed);
/** Longer than any freeze, so that only a call that hangs runs into it. */
const CALL_TIMEOUT_SECONDS = 20;

let outside, stop;
beforeEach(async () => {
  outside = await startOutside();
});
afterEach(async () => {
  outside.stop();
  await stop?.();
});

/** Kills a process, sometimes again as it starts, and brings it back. */
const crash =
  (victim, { works = true } = {}) =>
  async (round, campaign) => {
    await victim.kill();
    if (works) campaign.deaths.push(Date.now());
    if (dice('again', round) < 0.2) {
      victim.launch();
      await sleep(dice('during start', round) * 2000);
      await victim.kill();
      if (works) campaign.deaths.push(Date.now());
    }
    await victim.start();
  };

/** Most freezes outlast Temporal's heartbeat timeout, and some the time after which a worker counts as gone. */
const stall = (freeze) => async (round) => {
  const thaw = await freeze();
  await sleep(3000 + dice('stall', round) * 9000);
  await thaw();
  // What the process has to report is not to be lost to the next kill.
  await sleep(1500);
};

const skew = (victims) => (round) =>
  pick(victims, dice('whose clock', round)).skewClock(pick([15, -15, 600, -600], dice('skew', round)) * 1000);

async function wage(title, app, { apis, members }, strikes) {
  const campaign = createCampaign({ app, clients: apis.map(({ client }) => client), outside, dice, faults: true });
  const tally = {};
  const struck = [];
  async function havoc() {
    const names = Object.keys(strikes);
    for (let round = 0; round < faultsEach; round++) {
      await campaign.progress(1 + Math.floor(dice('events', round) * 80));
      await sleep(dice('moment', round) * 50);
      // Each kind of fault comes once before any comes again, so that a short campaign has as many kinds as it can.
      const lap = Math.floor(round / names.length);
      const name = names.toSorted((a, b) => dice('order', lap, a) - dice('order', lap, b))[round % names.length];
      struck.push(`${new Date().toISOString()} ${name}`);
      tally[name] = (tally[name] ?? 0) + 1;
      await strikes[name](round, campaign);
    }
  }
  const wrongs = await campaign.run({ least: 10, atOnce: 10, havoc }).catch((cause) => {
    const logs = members.map(({ output }) => output.slice(-4000));
    throw new Error(['The last faults:', ...struck.slice(-5), ...logs].join('\n'), { cause });
  });
  const { finished, events, unknown, late } = campaign;
  process.stderr.write(
    `${title}, seed ${seed}: ${JSON.stringify({ faults: tally, goals: finished, events, unknown, late })}\n`,
  );
  expect(wrongs).toEqual([]);
}

test(
  'one server on SQLite loses nothing and repeats nothing',
  async () => {
    const app = await createApp({ settings: outside.settings(CALL_TIMEOUT_SECONDS), env: { DATABASE_URL: undefined } });
    const server = member(app, ['serve', '--port', app.port], app.port);
    stop = () => server.kill().then(app.stop);
    await server.start();
    await wage(
      'One server',
      app,
      { apis: [server], members: [server] },
      {
        'kill the server': crash(server),
        'kill Temporal': app.killTemporal,
        'kill both': (...args) => {
          app.killTemporal();
          return crash(server)(...args);
        },
        'freeze the server': stall(server.freeze),
        'freeze Temporal': stall(app.freezeTemporal),
        'skew the clock': skew([server]),
      },
    );
  },
  timeout,
);

if (needs('PostgreSQL', hasPostgres)) {
  test(
    'a cluster on PostgreSQL loses nothing and repeats nothing',
    async () => {
      const cluster = await startCluster({ settings: outside.settings(CALL_TIMEOUT_SECONDS) });
      const { app, apis, workers, postgres } = cluster;
      stop = cluster.stop;
      await wage('Cluster', app, cluster, {
        'kill an API': (round, ...rest) => crash(pick(apis, dice('API', round)), { works: false })(round, ...rest),
        'kill a worker': (round, ...rest) => crash(pick(workers, dice('worker', round)))(round, ...rest),
        'kill Temporal': app.killTemporal,
        'kill PostgreSQL': () => postgres.kill().then(postgres.start),
        'freeze worker 1': stall(workers[0].freeze),
        'freeze worker 2': stall(workers[1].freeze),
        'freeze Temporal': stall(app.freezeTemporal),
        'freeze PostgreSQL': stall(postgres.freeze),
        'skew a clock': skew([...apis, ...workers]),
      });
    },
    timeout,
  );
}
