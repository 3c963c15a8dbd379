import { type FSWatcher, type Stats, watch } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { ifMissing } from '../../core/workspace/paths.ts';

export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino}:${size}:${mtimeMs}:${ctimeMs}`;

const isMarkdown = (name: string): boolean => /^[^.].*\.md$/is.test(name);

interface Listing {
  inode: number;
  stamp: string;
  files: Set<string>;
  folders: Set<string>;
  watcher?: FSWatcher;
  /** Whether the watcher has reported a file added or removed since this listing. */
  renamed: boolean;
}

/**
 * Finds the Markdown files below `start` that may have changed, for one `lstat` per folder while nothing changes.
 * `fs.watch` reports edits made on this machine. A folder's own stamp reveals files that were added, removed or
 * replaced from any machine.
 */
export function trackChanges(root: string, start: string, skipped?: string) {
  const listings = new Map<string, Listing>();
  let written = new Set<string>();
  let doubtful = new Set<string>();
  let unreadable = new Map<string, unknown>();

  function listen(folder: string, listing: Listing): FSWatcher | undefined {
    try {
      const watcher = watch(join(root, folder), { persistent: false }, (event, name) => {
        listing.renamed ||= event === 'rename';
        if (name && isMarkdown(name)) written.add(join(folder, name));
      });
      return watcher.on('error', () => watcher.close());
    } catch {
      // The system is out of watches, so this folder is followed by its stamp alone.
      return undefined;
    }
  }

  function drop(folder: string): void {
    const listing = listings.get(folder);
    listings.delete(folder);
    listing?.watcher?.close();
    for (const path of listing?.files ?? []) doubtful.add(path);
    for (const inner of listing?.folders ?? []) drop(inner);
  }

  async function list(folder: string, stats: Stats, old: Listing | undefined): Promise<Listing> {
    const [files, folders] = [new Set<string>(), new Set<string>()];
    const listing: Listing = { inode: stats.ino, stamp: stampOf(stats), files, folders, renamed: false };
    // The folder may be a new one under the old name. Watching begins before the old watch ends, so nothing is missed.
    listing.watcher = listen(folder, listing);
    old?.watcher?.close();
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch((error) => {
      listing.watcher?.close();
      throw error;
    });
    const prefix = folder && `${folder}/`;
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) {
        if (!entry.name.startsWith('.') && path !== skipped) folders.add(path);
      } else if (isMarkdown(entry.name)) files.add(path);
    }

    // A change that the watcher did not report came from another machine, and may have replaced any file.
    const wasTold = old?.renamed && old.inode === stats.ino;
    for (const path of files) if (!wasTold || !old.files.has(path)) doubtful.add(path);
    for (const path of old?.files ?? []) if (!files.has(path)) doubtful.add(path);
    for (const inner of old?.folders ?? []) if (!folders.has(inner)) drop(inner);
    listings.set(folder, listing);
    return listing;
  }

  async function visit(folder: string): Promise<void> {
    try {
      const stats = await lstat(join(root, folder)).catch(ifMissing);
      if (!stats?.isDirectory()) return drop(folder);
      const old = listings.get(folder);
      const listing = old?.stamp === stampOf(stats) && !old.renamed ? old : await list(folder, stats, old);
      await Promise.all([...listing.folders].map(visit));
    } catch (error) {
      drop(folder);
      unreadable.set(folder, error);
    }
  }

  return {
    /** The paths that may have changed since the last call. */
    async take(): Promise<{ written: Set<string>; doubtful: Set<string>; unreadable: Map<string, unknown> }> {
      // The event loop polls for I/O between these two, which delivers the watch events of all earlier writes.
      await setImmediate();
      await setImmediate();
      await visit(start);
      const found = { written, doubtful, unreadable };
      [written, doubtful, unreadable] = [new Set(), new Set(), new Map()];
      return found;
    },
    close: (): void => drop(start),
  };
}
