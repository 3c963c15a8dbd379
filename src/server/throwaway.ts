import { randomInt } from 'node:crypto';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Problem } from '../core/run/problem.ts';
import { ifMissing } from '../core/workspace/paths.ts';
import { DEFAULTS, type Folders } from './defaults.ts';
import { assertPortFree } from './ports.ts';
import { type Server, startServer } from './server.ts';

/** The variables that would connect the server to a real installation's store or Temporal. */
const SHARING = /^(DATABASE_URL|TEMPORAL_.*|DOGGED_TOKEN)$/;

/** Temporal's UI takes the port 1000 above its own. */
async function freeTemporalPort(): Promise<number> {
  for (let tries = 1; ; tries++) {
    const port = randomInt(20_000, 30_000);
    try {
      for (const each of [port, port + 1000]) await assertPortFree(DEFAULTS.host, each, '');
      return port;
    } catch (error) {
      if (tries === 20) throw error;
    }
  }
}

/** A server with the settings of `home` and none of its runs or schedules. Closing it removes all that it stored. */
export async function startThrowawayServer(folders: Folders): Promise<Server> {
  const workspace = await realpath(folders.workspace).catch(ifMissing);
  if (!workspace) {
    throw new Problem('no_workspace', `There is no workspace at ${resolve(folders.workspace)}.`, {
      hint: 'Name one with --workspace, or a running server with DOGGED_URL.',
    });
  }
  const home = await mkdtemp(join(tmpdir(), 'dogged-'));
  const removeHome = (): Promise<void> => rm(home, { recursive: true, force: true });
  const own = Object.entries(process.env).filter(([name]) => !SHARING.test(name));
  try {
    const server = await startServer({
      home,
      workspace,
      guestOf: resolve(folders.home),
      port: 0,
      temporalPort: await freeTemporalPort(),
      env: { DOGGED_LOG: 'error', ...Object.fromEntries(own) },
      say: console.error,
    });
    return { ...server, close: () => server.close().finally(removeHome) };
  } catch (error) {
    await removeHome();
    throw error;
  }
}
