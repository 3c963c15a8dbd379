import { z } from 'zod';
import { Problem } from '../../run/problem.ts';
import type { FileVersion } from '../../run/results.ts';
import { diffOf } from '../../workspace/changes.ts';
import { namesOf, type Place, statsOf } from '../../workspace/paths.ts';
import { protectionOf } from '../../workspace/protection.ts';
import { assertWritable } from '../../workspace/scope.ts';
import { maskEarlierSecrets } from '../../workspace/secrets.ts';
import { fileChanged } from '../../workspace/staged-changes.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { applyOnce, type Proposal } from '../apply-once.ts';
import { builtIn, type CallContext, type Tool } from '../tool.ts';

export const Path = z
  .string()
  .min(1)
  .refine((path) => !path.endsWith('/'), 'must end in the name of a file')
  .describe('Relative to the workspace root.');

interface FileToolSpec<Schema extends z.ZodType, Places extends [Place, ...Place[]]> {
  name: string;
  description: string;
  input: Schema;
  locate(input: z.output<Schema>, workspace: Workspace): Promise<[...Places]>;
  /** A reason to ask for approval that is specific to this tool. */
  concern?(places: Places, workspace: Workspace): Promise<string | undefined>;
  /** Works out the change without making it. */
  propose(input: z.output<Schema>, places: Places, context: CallContext): Promise<Proposal>;
}

export function missingFile({ asked }: Place): Problem {
  return new Problem('not_found', `There is no file ${asked}.`, { hint: 'search_files lists the files that exist.' });
}

/** The error for a missing file. In a scope, `read_file` may have shown the shared file, which is read-only. */
export async function nothingToChange(place: Place, workspace: Workspace): Promise<Problem> {
  const read = await workspace.locate(place.asked, { reading: true });
  if (!read.readOnly || !statsOf(read.absolute)) return missingFile(place);
  return new Problem('shared_file', `This scope has no ${place.asked} of its own, and may only read the shared one.`, {
    hint: "Create the scope's own with write_file. Its runs are given both, so write only what this scope adds.",
  });
}

/** The file as it is now, provided that nobody has changed it since the run last saw it. */
export async function unchangedFile(
  { path, absolute }: Place,
  { workspace, state }: CallContext,
): Promise<FileVersion | null> {
  const version = await workspace.snapshots.keepFile(absolute);
  const seen = state.conversation.seen.get(path);
  if (version && seen !== undefined && seen !== version.hash) throw fileChanged(path);
  return version;
}

async function concernAbout(places: Place[], workspace: Workspace): Promise<string | undefined> {
  assertWritable(places);
  const paths = await workspace.protectedPaths();
  const concerns = places.flatMap((place) => {
    const protection = protectionOf(paths, place);
    if (protection === 'reserved') {
      throw new Problem('reserved_path', `Only Dogged itself writes ${place.path}.`, {
        hint: 'Use remember and forget for memories. Put anything else in another folder.',
      });
    }
    if (protection === 'steering') return `${place.path} steers later runs.`;
    return protection ? `Other programs may run what is in ${place.path}.` : [];
  });
  return concerns.join(' ') || undefined;
}

/**
 * A tool that changes files. One proposal gives the approval its diff, the journal its record for undo, and a retry
 * the exact change to finish, so that an edit is never applied twice.
 */
export function fileTool<Schema extends z.ZodType, Places extends [Place, ...Place[]]>(
  spec: FileToolSpec<Schema, Places>,
): Tool {
  const { name, description, input: schema } = spec;

  async function apply(input: z.output<Schema>, context: CallContext): Promise<Proposal> {
    const places = await spec.locate(input, context.workspace);
    return context.workspace.exclusively(places, () => applyOnce(context, () => spec.propose(input, places, context)));
  }

  return builtIn({
    name,
    description,
    input: schema,
    effect: 'write',
    idempotent: true,

    async approval(input, { workspace }) {
      const places = await spec.locate(input, workspace);
      const concerns = [await concernAbout(places, workspace), await spec.concern?.(places, workspace)];
      return concerns.filter(Boolean).join(' ') || undefined;
    },

    async preview(input, context) {
      const places = await spec.locate(input, context.workspace);
      const { changes } = await spec.propose(input, places, context);
      const names = namesOf(context.workspace.root, places[0]);
      // A preview is journalled, so the file's existing secrets are masked. New text stays visible to the approver.
      const isMove = changes.length > 1;
      const mask = (bytes: Buffer, old: Buffer): Buffer => maskEarlierSecrets(names, bytes, isMove ? bytes : old);
      const diffs = await Promise.all(changes.map((change) => diffOf(context.workspace.snapshots, change, mask)));
      // The fingerprint is only the paths. `saw` guards the contents, yet lets the run's earlier calls change them.
      const saw = changes.map(({ path, before }) => ({ path, hash: before?.hash ?? null }));
      return { text: diffs.join(''), saw, fingerprint: JSON.stringify(changes.map(({ path }) => path)) };
    },

    run: apply,
    recover: apply,
  });
}
