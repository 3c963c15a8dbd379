// Many files, many changes and large files.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { footprintOf, median, timed, withLab } from './lab.mjs';
import { drain, firstRequest, gapOf, smallThenLarge } from './measures.mjs';

export const workspace = {
  /** A workspace of 1,000 files, then 50,000. */
  files: () =>
    withLab({}, (lab) =>
      smallThenLarge(
        async () => {
          const [firstShell, ...shell] = await gapOf(lab, 'shell');
          return {
            firstRequest: await firstRequest(lab),
            search: median(await gapOf(lab, 'search')),
            searchWithMatches: median(await gapOf(lab, 'searchAll')),
            write: median(await gapOf(lab, 'write')),
            firstShell,
            shell: median(shell),
          };
        },
        async () => {
          for (let index = 0; index < 49_000; index += 1) {
            const folder = join(lab.workspace, 'tree', `${index % 50}`, `${index % 1000}`);
            if (index < 1000) mkdirSync(folder, { recursive: true });
            writeFileSync(join(folder, `${index}.txt`), `File ${index}\n`.repeat(50));
          }
          await sleep(3000);
        },
      ),
    ),

  /** One command that makes 1,000 files, then 10,000; its undo and redo; and one that removes them. */
  changes: () =>
    withLab({}, (lab) => {
      let size = 1000;
      return smallThenLarge(
        async () => {
          const { id, name } = await lab.run({ kind: 'makeFiles', turns: 1, size });
          return {
            make: (await lab.seenOf({ name })).gaps[0],
            list: await timed(() => lab.client.call('runs.changes', { id })),
            undo: await timed(() => lab.client.call('runs.undo', { id })),
            redo: await timed(() => lab.client.call('runs.redo', { id })),
            remove: median(await gapOf(lab, 'removeFiles', { turns: 1 })),
          };
        },
        () => (size = 10_000),
      );
    }),

  /** A file of 10 MB, then 100 MB. */
  'big-file': () =>
    withLab({}, (lab) => {
      const fill = (megabytes) =>
        writeFileSync(join(lab.workspace, 'big.log'), `${`${'x'.repeat(99)}\n`.repeat(megabytes * 10_000)}mark 1.\n`);
      fill(10);
      return smallThenLarge(
        async () => ({
          read: median(await gapOf(lab, 'readBig', { turns: 3 })),
          edit: median(await gapOf(lab, 'editBig', { turns: 3 })),
          download: await timed(() => drain(lab.client.request('files.download', { path: 'big.log' }))),
          serverMegabytes: footprintOf(lab.serverPid()).megabytes,
        }),
        () => fill(100),
      );
    }),
};
