import { join, relative } from 'node:path';
import type { Services } from '../../operations/services.ts';
import { type Bystanders, createBystanders } from '../../shell/bystanders.ts';
import { groundOf } from '../../shell/ground.ts';
import { createLauncher } from '../../shell/launcher.ts';
import { createLedger } from '../../shell/ledger.ts';
import { heldByCommands } from '../../shell/records.ts';
import type { Sandbox } from '../../shell/sandbox.ts';
import type { Locks } from '../../store/locks.ts';
import { fetchUrl } from '../../tools/builtin/fetch-url.ts';
import { shell } from '../../tools/builtin/shell.ts';
import { fixedSource } from '../../tools/catalog.ts';
import { isWithin } from '../../workspace/paths.ts';
import { createSnapshots, type Snapshots } from '../../workspace/snapshots.ts';
import { gateFor } from '../own-services.ts';
import { repeat } from '../repeat.ts';
import type { Foundations } from '../wiring.ts';

const SWEEP_MS = 60_000;

const commandsIn = (home: string): string => join(home, 'commands');

/** What workspaces are opened with, so that commands under way hear of Dogged's own writes, and lose no content. */
export function openSnapshots({ home, workspace, store }: Foundations): {
  snapshots: Snapshots;
  locks: Pick<Locks, 'hold'>;
  bystanders: Bystanders;
} {
  const snapshots = createSnapshots(join(home, 'snapshots'), heldByCommands(commandsIn(home)));
  const bystanders = createBystanders(snapshots);
  // Another process may have the folders under other paths.
  const nameOf = (file: string): string => `file ${relative(isWithin(workspace, file) ? workspace : home, file)}`;
  const hold: Locks['hold'] = (file, work) => store.locks.hold(nameOf(file), () => bystanders.witness(file, work));
  return { snapshots, locks: { hold }, bystanders };
}

/** Adds `shell` and `fetch_url`, and tells the operator where commands will have to ask. */
export function wireShell(
  foundations: Foundations,
  services: Services,
  { sandbox, bystanders }: { sandbox: Sandbox | { missing: string }; bystanders: Bystanders },
): void {
  const { home, workspace, env, log, store, say, onClose } = foundations;
  const { shared } = services.workspaces;
  const settings = foundations.settings.shell;

  const ledger = createLedger({
    folder: commandsIn(home),
    snapshots: shared.snapshots,
    locks: store.locks,
    bystanders,
    limits: settings.snapshot,
  });
  const gate = gateFor(foundations, 'shell');
  const launch = createLauncher({ settings, env, redact: store.redact, gate, secret: [home, workspace] });
  const tools = [
    shell({ settings, sandbox, ledger, launch }),
    fetchUrl(gateFor(foundations, 'fetch', 'shell'), store.events),
  ];
  services.catalog.add(fixedSource('Fetching web pages, images and PDFs by their address.', tools));
  onClose(repeat(log, 'Clearing up after commands', SWEEP_MS, ledger.sweep).stop);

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
}
