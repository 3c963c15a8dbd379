import { readdirSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ConnectionPlugin } from '@temporalio/client';
import { execa } from 'execa';
import { messageOf, Problem } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';
import { isExecutable, onPath } from '../../core/workspace/programs.ts';
import { DIRECT } from './route.ts';

const PINNED = '1.7.0';

/** Each way of getting the binary works in a scratch folder, and returns where in it the binary is. */
type Installer = (scratch: string) => Promise<string>;

function byConda(program: string): Installer {
  return async (scratch) => {
    const prefix = join(scratch, 'env');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `temporalio-cli=${PINNED}`];
    await execa(program, args, { stdin: 'ignore' });
    return join(prefix, 'bin', 'temporal');
  };
}

const bySdk: Installer = async (scratch) => {
  // The SDK downloads only on the way to starting a server, so one is started and stopped.
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const executable = { type: 'cached-download', version: `v${PINNED}`, downloadDir: scratch } as const;
  const direct: ConnectionPlugin = {
    name: 'direct',
    configureConnection: (options) => ({ ...options, channelArgs: DIRECT }),
  };
  const server = { executable, startupTimeout: '60s' } as const;
  await (await TestWorkflowEnvironment.createLocal({ server, plugins: [direct] })).teardown();
  return join(scratch, readdirSync(scratch).find((name) => name.startsWith('temporal')) ?? 'temporal');
};

function cachedAt(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'dogged', `temporal-${PINNED}`);
}

export function installedTemporal(env: NodeJS.ProcessEnv): string | undefined {
  return onPath('temporal', env) ?? [cachedAt(env)].find(isExecutable);
}

/** The Temporal CLI: from PATH, from the cache, or installed into the cache. */
export async function findTemporal(env: NodeJS.ProcessEnv, say: (message: string) => void): Promise<string> {
  const cached = cachedAt(env);
  const cache = dirname(cached);
  const present = installedTemporal(env);
  if (present) return present;

  say(`Installing the Temporal CLI ${PINNED} in ${cache}. This happens once.`);
  const condas = ['micromamba', 'mamba', 'conda'].flatMap((name) => onPath(name, env) ?? []);
  const causes: string[] = [];
  for (const install of [...condas.map(byConda), bySdk]) {
    const scratch = join(cache, `installing-${process.pid}`);
    try {
      await mkdir(scratch, { recursive: true });
      await rename(await install(scratch), cached);
      return cached;
    } catch (error) {
      causes.push(oneLine(messageOf(error), 160));
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  throw new Problem(
    'no_temporal',
    `The Temporal CLI could not be installed (${causes.join('; ')}). Put "temporal" on PATH ("brew install temporal", or see https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS.`,
  );
}
