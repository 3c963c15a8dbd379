import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { Problem } from '../../run/problem.ts';
import { count } from '../../run/text.ts';
import { editMasked } from '../../workspace/masked-edit.ts';
import { ifMissing, namesOf } from '../../workspace/paths.ts';
import { fileTool, nothingToChange, Path } from './file-tool.ts';

const LARGEST_EDITED = 200_000_000;

export const editFile = fileTool({
  name: 'edit_file',
  description:
    'Replace exact text in an existing file, leaving all else as it is. `old` must occur once, unless `all` is set. For a new file or a full rewrite, use write_file.',
  input: z.strictObject({
    path: Path,
    old: z.string().min(1).describe('Copied from the file, with enough around it to be unique.'),
    new: z.string(),
    all: z.boolean().optional().describe('Replace every occurrence.'),
  }),
  locate: async ({ path }, workspace) => [await workspace.locate(path)],
  async propose(input, [place], { workspace, state }) {
    const { snapshots } = workspace;
    if (((await stat(place.absolute).catch(ifMissing))?.size ?? 0) > LARGEST_EDITED) {
      throw new Problem('too_large', `${place.path} is larger than 200 MB.`, {
        hint: 'Change it with a shell command.',
      });
    }
    const before = await snapshots.keepFile(place.absolute);
    if (!before) throw await nothingToChange(place, workspace);
    const edited = editMasked(namesOf(workspace.root, place), await snapshots.read(before.hash), input);
    const after = { hash: await snapshots.keepBytes(edited.bytes), mode: before.mode };
    const stale = (state.conversation.seen.get(place.path) ?? before.hash) !== before.hash;
    const caveat = stale ? ' Someone else has changed the file since you read it; their changes are kept.' : '';
    const summary = `Replaced ${count(edited.count, 'occurrence')} in ${place.path}.${caveat}`;
    return { summary, changes: [{ path: place.path, before, after }] };
  },
});
