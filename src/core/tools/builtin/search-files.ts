import { z } from 'zod';
import { filesOfOthers, type Hooks } from '../../hooks.ts';
import { count, oneLine, paragraphs } from '../../run/text.ts';
import { statsOf } from '../../workspace/paths.ts';
import { type Findings, searchWorkspace } from '../../workspace/search.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { builtIn, type Tool } from '../tool.ts';

const Words = z
  .string()
  .max(10_000)
  .regex(/^[^\0]*$/, 'must have no NUL character');

/** A folder's name stands for all that it holds. As a glob it would match no file. */
async function globFor(given: string, workspace: Workspace): Promise<string> {
  const glob = given.replace(/^\.(\/|$)/, '').replace(/\/$/, '/**');
  // A glob cannot leave the workspace anyway. `locate` throws here only to tell the model why nothing is found.
  if (glob.split('/').includes('..')) await workspace.locate(glob);
  if (glob === '' || /^\/|[*?[{]/.test(glob)) return glob;
  return statsOf((await workspace.locate(glob)).absolute)?.isDirectory() ? `${glob}/**` : glob;
}

const MOST_NAMED = 10;

const WHY_MISSED = {
  unreadable: 'Not searched, because the server cannot read them',
  binary: 'Not searched, because they are binary, as PDFs and archives are',
  encoded: 'Not in UTF-8, so only their ASCII characters could match',
};

function describeMissed(missed: Findings['missed']): string {
  const lines = Object.entries(WHY_MISSED).flatMap(([kind, reason]) => {
    const paths = missed.filter(({ why }) => why === kind).map(({ path }) => path);
    const named = paths.slice(0, MOST_NAMED).map((path) => oneLine(path));
    const rest = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : '';
    return paths.length > 0 ? [`${reason}: ${named.join(', ')}${rest}`] : [];
  });
  return lines.join('\n');
}

function extentOf({ cut, skipped, missed }: Findings): string {
  if (cut) return 'There are more, so narrow the search.';
  const unnamed = skipped.length > 0 ? ` and, unless the glob names them, ${skipped.join(', ')}` : '';
  const always = `links, Dogged's run logs, other people's uploads and memories${unnamed}`;
  if (missed.length === 0) return `The search is complete, apart from ${always}.`;
  return `There may be more in ${count(missed.length, 'path')} named below. It also leaves out ${always}.`;
}

export const searchFiles = (hooks: Hooks): Tool =>
  builtIn({
    name: 'search_files',
    description:
      'List files, or with `pattern` find the lines in them that match, as path:line:text. Use it to learn what exists and where; then use read_file.',
    input: z.strictObject({
      glob: Words.optional().describe('Which files, such as *.md (at any depth) or notes/** (a folder). Default: all.'),
      pattern: Words.optional().describe('A regular expression. It ignores case unless it has a capital.'),
    }),
    effect: 'read',
    local: true,
    async run({ glob: given, pattern }, { workspace, state, signal }) {
      const glob = given && (await globFor(given, workspace));
      const found = await searchWorkspace(workspace, { glob, pattern }, signal);
      const paths = new Set([...found.lines, ...found.missed].map(({ path }) => path));
      const withheld = await filesOfOthers(hooks, state.setup, [...paths], glob ?? '');
      const isShown = ({ path }: { path: string }): boolean => !withheld.has(path);
      const [lines, missed] = [found.lines.filter(isShown), found.missed.filter(isShown)];
      return {
        summary: `${count(lines.length, pattern ? 'matching line' : 'file')}. ${extentOf({ ...found, missed })}`,
        data: paragraphs(lines.map(({ path, match }) => path + match).join('\n'), describeMissed(missed)),
      };
    },
  });
