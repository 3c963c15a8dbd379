import { z } from 'zod';
import { count, REDACTED, type Redact } from '../../run/text.ts';
import { NEW_FILE_MODE } from '../../workspace/changes.ts';
import { namesOf } from '../../workspace/paths.ts';
import { assertNoMask, maskWouldBeWritten } from '../../workspace/secrets.ts';
import type { Tool } from '../tool.ts';
import { fileTool, Path, unchangedFile } from './file-tool.ts';

export function writeFile(redact: Redact): Tool {
  return fileTool({
    name: 'write_file',
    description:
      'Create a text file, or replace one whole. Missing folders are made. Read a file before you replace it; to change part of one, use edit_file.',
    input: z.strictObject({ path: Path, content: z.string() }),
    locate: async ({ path }, workspace) => [await workspace.locate(path)],
    async propose({ content }, [place], context) {
      const before = await unchangedFile(place, context);
      const bytes = Buffer.from(content);
      if (content.includes(REDACTED)) {
        const old = before ? await context.workspace.snapshots.read(before.hash) : Buffer.alloc(0);
        if (redact(old.toString()) !== old.toString()) throw maskWouldBeWritten(place.path);
        assertNoMask(namesOf(context.workspace.root, place), bytes, old);
      }
      const after = { hash: await context.workspace.snapshots.keepBytes(bytes), mode: before?.mode ?? NEW_FILE_MODE };
      const summary = `${before ? 'Replaced' : 'Created'} ${place.path} (${count(bytes.length, 'byte')}).`;
      return { summary, changes: [{ path: place.path, before, after }] };
    },
  });
}
