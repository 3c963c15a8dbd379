import { existsSync, lstatSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { AddressFilter } from '../../core/network/address-filter.ts';
import { isLoopback, nameOf } from '../../core/network/addresses.ts';
import { Problem } from '../../core/run/problem.ts';
import type { Redact } from '../../core/run/text.ts';
import { packaged } from '../../core/workspace/packaged.ts';
import type { Footing } from './ledger.ts';
import { type Exit, runProcess } from './process.ts';
import { startProxy } from './proxy.ts';
import { SANDBOX_HOME, type Sandbox, type View } from './sandbox.ts';
import type { ShellSettings } from './settings.ts';

const OWN_VARIABLE = /^(ANTHROPIC_|DOGGED_|TEMPORAL_|OTEL_\w*HEADERS$|DATABASE_URL$|PGPASSWORD$)/;
const HARMLESS_VARIABLES = ['PATH', 'LANG', 'LC_ALL', 'TZ'];

/** Nobody is there to page through output or to type a password. */
const UNATTENDED = { TERM: 'dumb', NO_COLOR: '1', PAGER: 'cat', GIT_TERMINAL_PROMPT: '0' };

const INSIDE = { script: '/tmp/.dogged/command', bridge: '/tmp/.dogged/bridge.mjs', proxy: '/tmp/.dogged/proxy' };
const SHELL = existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';

/** The command is not the sandbox's first process itself, since that one ignores signals. */
const AS_CHILD = '"$0" "$1" 2>&1 3>&- 4>&-; exit $?';

/** Descriptor 3 closes when the server dies, which ends the command's whole group. */
const WITH_WATCHDOG = '(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$0" "$1" 2>&1 3>&- 4>&-';

export interface Job {
  command: string;
  /** Undefined to run without one. */
  sandbox: Sandbox | undefined;
  /** Whether the listed hosts are within reach. */
  online: boolean;
  /** Folders from outside the workspace to show read-only at its root, by name. */
  shared: [name: string, absolute: string][];
  signal: AbortSignal;
}

export type Launcher = (job: Job, footing: Footing) => Promise<Exit & { refusedHosts?: string[] }>;

interface LauncherOptions {
  settings: ShellSettings;
  env: NodeJS.ProcessEnv;
  redact: Redact;
  addressFilter: AddressFilter;
  /** The home and the whole workspace. A command sees only its own part of either. */
  secret: string[];
}

function readOnlyPaths({ ground, found }: Footing, most: number): View['readOnly'] {
  // The survey does not enter rebuildable folders, where a link may have led a protected name.
  const named = Object.values(ground.protections).flat().filter(Boolean);
  const paths = [...new Set([...found.guarded, ...named])].map((path) => join(ground.root, path));
  const all = [...paths, ...found.opaque].filter((path) => existsSync(path) && !lstatSync(path).isSymbolicLink());
  if (all.length <= most) return all;
  throw new Problem('too_many_protected', `The sandbox can guard ${most} paths, and there are ${all.length}.`, {
    hint: 'Set `unsandboxed`, which asks the user first.',
  });
}

export function createLauncher({ settings, env, redact, addressFilter, secret }: LauncherOptions): Launcher {
  const foreign = Object.entries(env).filter(([name]) => !OWN_VARIABLE.test(name));
  // Asked for at each launch, since tools add secrets after the start.
  const variables = (): typeof foreign =>
    foreign.filter(([name, value = '']) => settings.env.includes(name) || redact(value) === value);
  const inherited = variables().filter(([name]) => [...HARMLESS_VARIABLES, ...settings.env].includes(name));
  const sandboxEnv = { LANG: 'C.UTF-8', ...UNATTENDED, ...Object.fromEntries(inherited) };

  const loopback = addressFilter.rules.filter(({ host }) => isLoopback(host));
  const forwarded = loopback.filter(({ port }) => port !== undefined).map(nameOf);
  // Loopback is the sandbox's own, for the servers that a test suite starts, unless all of the machine's is listed.
  const direct = forwarded.length === loopback.length ? 'localhost,127.0.0.1,::1' : '';
  const proxyEnv = { no_proxy: direct, NO_PROXY: direct, NODE_USE_ENV_PROXY: '1' };

  async function viewOf(sandbox: Sandbox, footing: Footing, script: string, shared: Job['shared']): Promise<View> {
    const { folder, ground, placeholders } = footing;
    const ignored = join(folder, 'ignore');
    const isFolder = (name: string): boolean => lstatSync(join(ground.root, name)).isDirectory();
    await writeFile(ignored, placeholders.map((name) => `/${name}\n`).join(''));
    return {
      root: ground.root,
      readable: settings.read,
      secret,
      readOnly: readOnlyPaths(footing, sandbox.mostReadOnly),
      lent: shared.filter(([name]) => isFolder(name)).map(([name, from]) => [from, join(ground.root, name)]),
      hidden: ground.hidden.filter(isFolder).map((name) => join(ground.root, name)),
      extras: { [INSIDE.script]: script, [`${SANDBOX_HOME}/.config/git/ignore`]: ignored },
    };
  }

  return async function launch({ command, sandbox, online, shared, signal }, footing) {
    // A file, because an argument can hold only 128 KB.
    const script = join(footing.folder, 'command');
    await writeFile(script, command);
    if (!sandbox) {
      const id = basename(footing.folder);
      const ownEnv = { ...Object.fromEntries(variables()), ...UNATTENDED, AGENT_COMMAND_ID: id };
      const argv: [string, ...string[]] = ['/bin/sh', '-c', WITH_WATCHDOG, SHELL, script];
      return runProcess({ argv, cwd: footing.ground.root, env: ownEnv, mark: `AGENT_COMMAND_ID=${id}` }, signal);
    }

    const view = await viewOf(sandbox, footing, script, shared);
    const argv = ['/bin/sh', '-c', AS_CHILD, SHELL, INSIDE.script];
    if (!online || addressFilter.rules.length === 0) return sandbox.run({ view, argv, env: sandboxEnv }, signal);

    const proxy = await startProxy(addressFilter);
    try {
      const bridge = {
        [INSIDE.bridge]: packaged('dist', 'features', 'shell', 'bridge.js'),
        [INSIDE.proxy]: proxy.socketPath,
      };
      const bridged = [process.execPath, INSIDE.bridge, INSIDE.proxy, forwarded.join(), ...argv];
      const wider = { ...view, extras: { ...view.extras, ...bridge } };
      const exit = await sandbox.run({ view: wider, argv: bridged, env: { ...sandboxEnv, ...proxyEnv } }, signal);
      return { ...exit, refusedHosts: [...proxy.refused] };
    } finally {
      await proxy.close();
    }
  };
}
