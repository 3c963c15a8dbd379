import { rm, rmdir } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, normalize, sep } from 'node:path';
import { z } from 'zod';
import { codeOf, Problem } from '../domain/problem.ts';
import type { RunSetup } from '../domain/run.ts';
import type { RunState } from '../domain/state.ts';
import type { Upload } from '../store/remains.ts';
import { writePinned } from '../workspace/atomic.ts';
import { hashOf, versionOf } from '../workspace/hashes.ts';
import { ifGone, ifMissing, isWithin, statsOf } from '../workspace/paths.ts';
import { pinned, pinnedName } from '../workspace/pinned.ts';
import { runUtility } from '../workspace/programs.ts';
import { protectionOf } from '../workspace/protection.ts';
import type { Workspace } from '../workspace/workspace.ts';

const LONGEST_SAVING_MS = 60_000;

export const Content = {
  content: z.string(),
  encoding: z.enum(['utf8', 'base64']).default('utf8'),
};

export function bytesOf(
  { content, encoding }: { content: string; encoding: 'utf8' | 'base64' },
  field = 'content',
): Buffer {
  if (encoding === 'base64' && /[^\w+/\-=\s]/.test(content))
    throw new Problem('invalid_input', `${field}: it is not base64.`);
  return Buffer.from(content, encoding);
}

const RelativePath = z
  .string()
  .max(1000)
  .refine(
    (path) =>
      !isAbsolute(path) && path.split(sep).every((name) => name !== '' && name !== '..') && normalize(path) !== '.',
    {
      message: 'must be a relative path to a file, with no ".."',
    },
  );

export const Uploads = z
  .array(z.strictObject({ path: RelativePath, ...Content }))
  .max(200)
  .refine((files) => {
    const paths = files.map(({ path }) => normalize(path));
    return paths.every(
      (path, index) => paths.indexOf(path) === index && !paths.some((other) => other.startsWith(path + sep)),
    );
  }, 'two files have the same path');
export type Uploads = z.infer<typeof Uploads>;

/** A folder for each run, so that a goal's files never replace anything. */
export function uploadFolder(runId: string): string {
  return join('uploads', runId);
}

/** Returns what a run's setup says of the files. All are checked before any is written. */
export async function saveUploads(
  workspace: Workspace,
  runId: string,
  files: Uploads,
): Promise<Pick<RunSetup, 'files' | 'uploaded'>> {
  if (files.length === 0) return { files: [] };
  const guarded = await workspace.protectedPaths();
  const checked = await Promise.all(
    files.map(async (file, index) => {
      const place = await workspace.locate(join(uploadFolder(runId), file.path));
      if (protectionOf(guarded, place))
        throw new Problem('invalid_input', `files.${index}.path: the name is a protected one.`);
      return { place, bytes: bytesOf(file, `files.${index}.content`) };
    }),
  );
  for (const { place, bytes } of checked) await writePinned(place.absolute, bytes);
  const hashes = checked.map(({ place, bytes }) => [place.path, hashOf(bytes)] as const);
  return { files: hashes.map(([path]) => path), uploaded: Object.fromEntries(hashes) };
}

/** Only for a run that was never stored, in whose folder nobody has worked. */
export async function removeUploadFolder(workspace: Workspace, runId: string): Promise<void> {
  const { absolute } = await workspace.locate(uploadFolder(runId), { follow: false });
  // Unlike Node's own, this `rm` cannot be led astray by a folder that turns into a link while it works.
  if (statsOf(absolute))
    await pinned(dirname(absolute), (cwd) => runUtility('rm', ['-rf', '--', basename(absolute)], { cwd }));
}

/** The files that came with a run's own goal. A fork only borrows those of its source. */
export function uploadsOf({ setup, createdAt }: RunState): Upload[] {
  return setup.forkOf ? [] : setup.files.map((path) => ({ path, hash: setup.uploaded?.[path], savedAt: createdAt }));
}

async function isAsItCame(absolute: string, { hash, savedAt }: Upload): Promise<boolean> {
  const stats = statsOf(absolute);
  if (!stats?.isFile()) return false;
  if (hash) return (await versionOf(absolute).catch(ifGone))?.hash === hash;
  // A run of 0.1.0 has no hashes. Its files were written in the moments before it was stored.
  const age = Date.parse(savedAt) - Math.floor(stats.mtimeMs);
  return age >= 0 && age < LONGEST_SAVING_MS;
}

function ifNotEmpty(error: unknown): undefined {
  return codeOf(error) === 'ENOTEMPTY' ? undefined : ifMissing(error);
}

/** Removes the uploads that nobody has changed, and the folders that this empties. All else there is someone's work. */
export async function removeUploads(workspace: Workspace, runId: string, uploads: Upload[]): Promise<void> {
  if (uploads.length === 0) return;
  const folder = await workspace.locate(uploadFolder(runId), { follow: false });
  for (const upload of uploads) {
    // No link is followed: one on the way counts as a missing file.
    const absolute = join(workspace.root, upload.path);
    if (!isWithin(folder.absolute, absolute)) continue;
    await workspace.exclusively([{ ...folder, absolute }], async () => {
      if (await isAsItCame(absolute, upload)) await pinnedName(absolute, rm).catch(ifMissing);
    });
    for (let parent = dirname(absolute); isWithin(folder.absolute, parent); parent = dirname(parent)) {
      await pinnedName(parent, rmdir).catch(ifNotEmpty);
    }
  }
}
