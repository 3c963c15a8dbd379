import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { useApp } from '../../support/app.ts';
import { eventually } from '../../support/helpers.ts';

const AGENTS = {
  'weekly-report': 'weekly-report',
  'reading-assistant': 'reading-assistant',
  'cv-screening': 'screener',
  'support-tickets': 'support',
};

const files = Object.keys(AGENTS).flatMap((example) =>
  readdirSync(join('examples', example), { recursive: true })
    .filter((path) => /^(agents|evals)\/.*\.(md|yaml)$/.test(path))
    .map((path) => [path, readFileSync(join('examples', example, path))]),
);
const app = useApp({
  files: Object.fromEntries(files),
  settings: { toolModules: [resolve('examples/support-tickets/service/tools.ts')] },
  env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined },
});

test.each(Object.values(AGENTS))(
  'the cases of %s are sound, and the scripted one passes with no key',
  async (agent) => {
    const { data } = await app.call('cases.list', { agent });
    expect(data.flatMap(({ error }) => error ?? [])).toEqual([]);
    expect(data.map(({ kind }) => kind).sort((a, b) => a.localeCompare(b))).toEqual([
      'golden',
      'golden',
      'golden',
      'trap',
      'vague',
    ]);
    for (const { path } of data) expect(app.read(path)).toMatch(/^author: a model/);

    const { id } = await app.call('evals.create', { agent, scripted: true, repeats: 1 });
    expect(await eventually('a gate', async () => (await app.call('evals.get', { id })).gate)).toMatchObject({
      failures: [],
    });
  },
);
