import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { filesOfOthers, type Hooks } from '../../hooks.ts';
import { Problem } from '../../run/problem.ts';
import { SHOWN_LENGTH } from '../../run/results.ts';
import { count, REDACTED } from '../../run/text.ts';
import { hashOf } from '../../workspace/hashes.ts';
import { readLines } from '../../workspace/lines.ts';
import { contentOf, namesOf, type Place, statsOf } from '../../workspace/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { imageForModel } from '../media.ts';
import { builtIn, type Tool, type ToolContext, type ToolOutput } from '../tool.ts';
import { missingFile, Path } from './file-tool.ts';

const LARGEST_MEDIA = 20_000_000;
const MEDIA = /\.(pdf|png|jpe?g|gif|webp|avif|tiff?)$/i;

const Input = z.strictObject({
  path: Path,
  offset: z.int().min(0).optional().describe('The first line to read, counting from 1.'),
  limit: z.int().positive().optional().describe('The most lines to read.'),
  reveal: z
    .boolean()
    .optional()
    .describe('Show masked secrets. A person must allow it, so only if the goal needs them.'),
});

async function fileAt(path: string, workspace: Workspace): Promise<Place & { size: number }> {
  const place = await workspace.locate(path, { reading: true });
  const stats = statsOf(place.absolute);
  if (!stats) throw missingFile(place);
  if (stats.isFile()) return { ...place, size: stats.size };
  throw new Problem('not_a_file', `${path} is a folder or a device.`, {
    hint: 'search_files lists what a folder holds.',
  });
}

async function readMedia(place: Place, size: number): Promise<ToolOutput> {
  const { path } = place;
  if (size > LARGEST_MEDIA)
    throw new Problem('too_large', `${path} is larger than 20 MB, the most for an image or a PDF.`);
  const bytes = await contentOf(place);
  const saw = [{ path, hash: hashOf(bytes) }];
  if (!/\.pdf$/i.test(path)) return { summary: `${path} is this image.`, media: [await imageForModel(bytes)], saw };
  if (!bytes.subarray(0, 1024).includes('%PDF-'))
    throw new Problem('bad_pdf', `${path} is not a PDF, despite its name.`);
  return { summary: `${path} is this PDF.`, media: [{ mediaType: 'application/pdf', bytes }], saw };
}

async function readText(
  place: Place,
  { offset, limit = Infinity, reveal }: z.output<typeof Input>,
  { workspace, signal }: ToolContext,
): Promise<ToolOutput> {
  const { path, absolute } = place;
  const first = offset || 1;
  const { bytes, lines, totalLines, cut, hash } = await readLines(absolute, {
    first,
    limit,
    budget: SHOWN_LENGTH,
    masking: reveal ? undefined : namesOf(workspace.root, place),
    signal,
  });
  const saw = [{ path, hash }];
  if (totalLines === 0) return { summary: `${path} is empty. There is nothing more to read.`, saw };
  if (lines === 0) return { error: 'past_the_end', summary: `${path} has only ${count(totalLines, 'line')}.`, saw };
  if (bytes.includes(0)) {
    const data = 'A shell command may be able to convert it, such as `iconv -f UTF-16` or `unzip -p`.';
    return { error: 'not_text', summary: `${path} is not UTF-8 text: it is binary, or UTF-16.`, data, saw };
  }
  const last = first + lines - 1;
  const summary = [
    lines === totalLines
      ? `${path}, whole: ${count(lines, 'line')}.`
      : `${path}, lines ${first} to ${last} of ${totalLines}.`,
    last < totalLines && `Read on with offset ${last + 1}.`,
    cut && 'The line is cut at 16 MB.',
    !isUtf8(bytes) && 'It is not UTF-8, so some characters show as \ufffd: change it with edit_file only.',
    !reveal && bytes.includes(REDACTED) && `${REDACTED} stands for a secret, which edit_file keeps as it is.`,
  ];
  return {
    summary: summary.filter(Boolean).join(' '),
    data: new TextDecoder().decode(bytes).replaceAll('\r\n', '\n'),
    saw,
  };
}

export async function readPath(input: z.output<typeof Input>, context: ToolContext): Promise<ToolOutput> {
  const file = await fileAt(input.path, context.workspace);
  return MEDIA.test(file.path) ? readMedia(file, file.size) : readText(file, input, context);
}

export const readFile = (hooks: Hooks): Tool =>
  builtIn({
    name: 'read_file',
    description:
      'Read a text file, or look at an image or a PDF. A long text comes in parts; the result says where to read on. To find a file, or the place in one, use search_files first.',
    input: Input,
    effect: 'read',
    local: true,
    async approval({ path, reveal }, { workspace }) {
      if (!reveal) return undefined;
      return `The secrets in ${(await fileAt(path, workspace)).path} would go to the model and into the run's journal.`;
    },
    async run(input, context) {
      const { path } = await fileAt(input.path, context.workspace);
      if ((await filesOfOthers(hooks, context.state.setup, [path], path)).size > 0)
        throw new Problem('forbidden', `${path} is kept for runs with another user, scope or metadata.`);
      return readPath(input, context);
    },
  });
