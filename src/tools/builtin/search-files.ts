import { z } from 'zod';
import { count } from '../../domain/text.ts';
import { statsOf } from '../../workspace/paths.ts';
import { searchWorkspace } from '../../workspace/scope-search.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { builtIn } from '../tool.ts';

const Words = z
  .string()
  .max(10_000)
  .regex(/^[^\0]*$/, 'must have no NUL character');

/** A folder's name stands for all that it holds. As a glob it would match no file. */
async function globFor(given: string, workspace: Workspace): Promise<string> {
  const glob = given.replace(/^\.(\/|$)/, '').replace(/\/$/, '/**');
  // A glob only filters what lies inside, so this refusal is there to tell the model why it finds nothing.
  if (glob.split('/').includes('..')) await workspace.locate(glob);
  if (glob === '' || /^\/|[*?[{]/.test(glob)) return glob;
  return statsOf((await workspace.locate(glob)).absolute)?.isDirectory() ? `${glob}/**` : glob;
}

export const searchFiles = builtIn({
  name: 'search_files',
  description:
    'List files, or with `pattern` find the lines in them that match, as path:line:text. Use it to learn what exists and where; then use read_file.',
  input: z.strictObject({
    glob: Words.optional().describe('Which files, such as *.md (at any depth) or notes/** (a folder). Default: all.'),
    pattern: Words.optional().describe('A regular expression. It ignores case unless it has a capital.'),
  }),
  effect: 'read',
  local: true,
  async run({ glob: given, pattern }, { workspace, signal }) {
    const glob = given && (await globFor(given, workspace));
    const { lines, complete, skipped } = await searchWorkspace(workspace, { glob, pattern, signal });
    const found = count(lines.length, pattern ? 'matching line' : 'file');
    const extent = complete ? 'That is all: the search is complete' : 'There may be more, so narrow the search';
    const except = lines.length === 0 && skipped.length > 0 ? `, apart from ${skipped.join(', ')}` : '';
    return { summary: `${found}. ${extent}${except}.`, data: lines.join('\n') };
  },
});
