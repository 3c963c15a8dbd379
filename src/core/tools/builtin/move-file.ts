import { z } from 'zod';
import { Problem } from '../../run/problem.ts';
import { versionOf } from '../../workspace/hashes.ts';
import { contentOf, namesOf, type Place, statsOf } from '../../workspace/paths.ts';
import { assertNoMask, isSecretFile, secretsIn } from '../../workspace/secrets.ts';
import { coverAll } from '../../workspace/spans.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { fileTool, nothingToChange, Path } from './file-tool.ts';

/** Masking goes by file name, so a rename can expose secrets, or put masks in a file that needs real values. */
async function concernAboutSecrets([from, to]: [Place, Place], { root }: Workspace): Promise<string | undefined> {
  const [oldNames, newNames] = [namesOf(root, from), namesOf(root, to)];
  if (!isSecretFile([...oldNames, ...newNames]) || !statsOf(from.absolute)?.isFile()) return undefined;
  const bytes = await contentOf(from);
  if (!isSecretFile(oldNames)) assertNoMask(newNames, bytes);
  if (coverAll(secretsIn(newNames, bytes), secretsIn(oldNames, bytes))) return undefined;
  return `As ${to.path}, the secrets in ${from.path} would no longer be masked for a model.`;
}

export const moveFile = fileTool({
  name: 'move_file',
  description:
    'Move or rename one file. `to` is its new path, with the file name; missing folders are made. It never replaces a file: use delete_file first if you mean to.',
  input: z.strictObject({ from: Path, to: Path }),
  locate: async ({ from, to }, workspace) => [
    await workspace.locate(from, { follow: false }),
    await workspace.locate(to, { follow: false }),
  ],
  concern: concernAboutSecrets,
  async propose(_, [from, to], { workspace }) {
    const moved = await workspace.snapshots.keepFile(from.absolute);
    if (!moved) throw await nothingToChange(from, workspace);
    if (await versionOf(to.absolute)) {
      throw new Problem('already_exists', `${to.path} already exists.`, {
        hint: 'Choose another name, or delete it first.',
      });
    }
    // The copy comes first, so a crash between the two loses nothing.
    const changes = [
      { path: to.path, before: null, after: moved },
      { path: from.path, before: moved, after: null },
    ];
    return { summary: `Moved ${from.path} to ${to.path}.`, changes };
  },
});
