import { basename, dirname, isAbsolute, join, normalize, sep } from 'node:path';
import { z } from 'zod';
import { Problem } from '../run/problem.ts';
import type { RunSetup } from '../run/run.ts';
import { writePinned } from '../workspace/atomic.ts';
import { hashOf } from '../workspace/hashes.ts';
import { statsOf } from '../workspace/paths.ts';
import { pinned } from '../workspace/pinned.ts';
import { runUtility } from '../workspace/programs.ts';
import { protectionOf } from '../workspace/protection.ts';
import type { Workspace } from '../workspace/workspace.ts';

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

const isRelative = (path: string): boolean =>
  !isAbsolute(path) && path.split(sep).every((name) => name !== '' && name !== '..') && normalize(path) !== '.';

const RelativePath = z.string().max(1000).refine(isRelative, 'must be a relative path to a file, with no ".."');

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
  // Unlike Node's `rm`, the system's is safe if a folder is swapped for a link while it works.
  if (statsOf(absolute))
    await pinned(dirname(absolute), (cwd) => runUtility('rm', ['-rf', '--', basename(absolute)], { cwd }));
}
