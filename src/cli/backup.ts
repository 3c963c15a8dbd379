import type { Command } from 'commander';
import { count } from '../core/run/text.ts';
import type { Folders } from '../server/defaults.ts';
import { withFolders } from './options.ts';

async function prepareSqlite(): Promise<void> {
  const { ensureSqlite } = await import('../server/sqlite-addon.ts');
  await ensureSqlite(process.env, console.error);
}

export function addBackupCommands(program: Command): void {
  withFolders(program.command('backup'))
    .description('copy the store, the home and the workspace into a new folder, also while Dogged is serving')
    .argument('<folder>')
    .action(async (folder: string, folders: Folders) => {
      const { backUp } = await import('../server/backup/backup.ts');
      await prepareSqlite();
      await backUp({ ...folders, env: process.env }, folder);
      console.log(`Backed up to ${folder}.`);
    });

  withFolders(program.command('restore'))
    .description('restore a backup into a new home, and into the empty database at DATABASE_URL if that is set')
    .argument('<folder>')
    .action(async (folder: string, folders: Folders) => {
      const { restore } = await import('../server/backup/backup.ts');
      await prepareSqlite();
      const { paused, keptWorkspace } = await restore({ ...folders, env: process.env }, folder);
      console.log(`Restored ${folder}.`);
      if (keptWorkspace) console.log(`${folders.workspace} is not empty, and was left as it is.`);
      if (paused > 0) console.log(`Paused ${count(paused, 'run')} that may have done more since. Check, then resume.`);
    });
}
