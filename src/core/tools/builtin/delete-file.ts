import { z } from 'zod';
import { fileTool, nothingToChange, Path, unchangedFile } from './file-tool.ts';

export const deleteFile = fileTool({
  name: 'delete_file',
  description: 'Delete one file from the workspace. The user can undo it. To rename or archive a file, use move_file.',
  input: z.strictObject({ path: Path }),
  locate: async ({ path }, workspace) => [await workspace.locate(path, { follow: false })],
  async propose(_, [place], context) {
    const before = await unchangedFile(place, context);
    if (!before) throw await nothingToChange(place, context.workspace);
    return { summary: `Deleted ${place.path}.`, changes: [{ path: place.path, before, after: null }] };
  },
});
