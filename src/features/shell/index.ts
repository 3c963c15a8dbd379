import { join } from 'node:path';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import type { HostRule } from '../../core/network/addresses.ts';
import { addressFilterFor } from '../../core/network/own-services.ts';
import { settingsOf } from '../../core/settings.ts';
import { fixedSource } from '../../core/tools/catalog.ts';
import { bubblewrap } from './bubblewrap/index.ts';
import { createBystanders } from './bystanders.ts';
import { groundOf } from './ground.ts';
import { createLauncher } from './launcher.ts';
import { createLedger } from './ledger.ts';
import { heldByCommands } from './records.ts';
import type { SandboxBackend } from './sandbox.ts';
import { ShellSettings } from './settings.ts';
import { shellTool } from './tool.ts';

export const sandboxBackend: SandboxBackend = bubblewrap;

const SETTINGS = { shell: ShellSettings.prefault({}) };

/** The hosts that the operator has opened to commands. */
export const shellHosts = (core: Core): HostRule[] => settingsOf(core, SETTINGS).shell.hosts;

async function setup(core: Core): Promise<Contributions> {
  const { home, env, log, store, say, onClose } = core;
  const { shared } = core.workspaces;
  const settings = settingsOf(core, SETTINGS).shell;
  const sandbox = await sandboxBackend.open(env);
  const folder = join(home, 'commands');
  const bystanders = createBystanders(shared.snapshots);
  const { snapshots } = shared;
  const ledger = createLedger({ folder, snapshots, locks: store.locks, bystanders, limits: settings.snapshot });
  const addressFilter = addressFilterFor(core, 'shell.hosts', settings.hosts);
  const launch = createLauncher({ settings, env, redact: store.redact, addressFilter, secret: [home, shared.root] });

  async function explainAsking(): Promise<void> {
    if ('missing' in sandbox)
      return say(`Each shell command will ask first, because there is no sandbox: ${sandbox.missing}.`);
    const excess = await ledger.excessIn(await groundOf(shared, { scope: null }));
    if (excess)
      say(`Each shell command will ask first, because the workspace is too large for a snapshot: it holds ${excess}.`);
  }
  // A large workspace takes a while to measure, which start-up does not wait for.
  const explaining = explainAsking().catch((error) => log.warn({ err: error }, 'The workspace could not be measured.'));
  onClose(() => explaining);

  return {
    tools: [fixedSource('Running shell commands.', [shellTool({ settings, sandbox, ledger, launch })])],
    jobs: [{ name: 'Clearing up after commands', everyMs: 60_000, run: ledger.sweep }],
    hooks: {
      // Commands under way hear of Dogged's own writes, and lose no content that they rely on.
      aroundFileChange: bystanders.witness,
      holdsContent: heldByCommands(folder),
      ...('missing' in sandbox ? {} : { confineSearch: sandbox.confineSearch }),
    },
  };
}

export const shell = { settings: SETTINGS, setup } satisfies Feature;
