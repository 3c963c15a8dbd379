import { isUtf8 } from 'node:buffer';
import type { Stats } from 'node:fs';
import { lstat, open, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { type Section, tagged } from '../../core/model/briefing.ts';
import { Scope, workspaceFor } from '../../core/operations/access.ts';
import { Download, defineOperation, type OperationContext } from '../../core/operations/operation.ts';
import { PageByName, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { bytesOf, Content } from '../../core/operations/uploads.ts';
import { hasRole } from '../../core/run/actor.ts';
import { conflict, forbidden, notFound, Problem } from '../../core/run/problem.ts';
import { TEMPORARY_PREFIX } from '../../core/workspace/atomic.ts';
import { NEW_FILE_MODE } from '../../core/workspace/changes.ts';
import { CHUNK } from '../../core/workspace/chunks.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { outline } from '../../core/workspace/outline.ts';
import { contentOf, ifMissing, namesIn, namesOf, type Place } from '../../core/workspace/paths.ts';
import { pinned } from '../../core/workspace/pinned.ts';
import { protectionOf } from '../../core/workspace/protection.ts';
import { assertNoMask, maskChunks, maskSecrets } from '../../core/workspace/secrets.ts';
import { applyChanges } from '../../core/workspace/staged-changes.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';

const LARGEST_AS_JSON = 20_000_000;

const OneFile = z.strictObject({ path: z.string().min(1), scope: Scope.optional() });

export const ExpectedVersion = z
  .string()
  .nullable()
  .optional()
  .describe('The version last read, or null for a new file. If the file is now otherwise, nothing changes: 409.');

export const Saved = z.object({ path: z.string(), version: z.string().nullable() });

const Entry = z.object({
  path: z.string(),
  kind: z.enum(['file', 'folder', 'link']),
  size: z.number(),
  modifiedAt: z.string(),
});
type Entry = z.infer<typeof Entry>;

function kindOf(stats: Stats): Entry['kind'] {
  if (stats.isSymbolicLink()) return 'link';
  return stats.isDirectory() ? 'folder' : 'file';
}

async function entryOf(folder: Place, held: string, name: string): Promise<Entry | undefined> {
  const stats = await lstat(join(held, name)).catch(ifMissing);
  const path = join(folder.path, name);
  return stats && { path, kind: kindOf(stats), size: stats.size, modifiedAt: stats.mtime.toISOString() };
}

async function existingFile(
  context: OperationContext,
  { path, scope }: z.infer<typeof OneFile>,
): Promise<Place & { size: number; names: string[] }> {
  const workspace = await workspaceFor(context, scope);
  const place = await workspace.locate(path, { reading: true });
  const stats = await stat(place.absolute).catch(ifMissing);
  if (!stats?.isFile()) throw notFound('file', path);
  return { ...place, size: stats.size, names: namesOf(workspace.root, place) };
}

/** A person sees a file as it is, and an agent with its secrets masked. */
export function shownTo({ caller }: OperationContext, names: string[], bytes: Buffer): Buffer {
  return caller.agent ? maskSecrets(names, bytes) : bytes;
}

/** Writes a file for a person, or with null deletes it. What it replaces is kept in the snapshots. */
export async function saveFile(
  { caller }: OperationContext,
  workspace: Workspace,
  { path, version, bytes }: { path: string; version?: string | null; bytes: Buffer | null },
): Promise<z.infer<typeof Saved>> {
  const place = await workspace.locate(path, { follow: bytes !== null });
  // Protected files hold the approval rules, so whoever could write them could skip approval.
  if ((caller.agent || !hasRole(caller, 'approver')) && protectionOf(await workspace.protectedPaths(), place)) {
    throw forbidden(`${place.path} is protected. Only a person who may approve can change it.`);
  }
  return workspace.exclusively([place], async () => {
    const before = await workspace.snapshots.keepFile(place.absolute);
    if (!before && !bytes) throw notFound('file', path);
    if (version !== undefined && version !== (before?.hash ?? null)) {
      const message = `${place.path} has changed since you read it, so it was left as it is.`;
      throw conflict('file_changed', message, { details: { version: before?.hash ?? null } });
    }
    if (caller.agent && bytes) {
      const replaced = before ? await workspace.snapshots.read(before.hash) : undefined;
      assertNoMask(namesOf(workspace.root, place), bytes, replaced);
    }
    const after = bytes && { hash: await workspace.snapshots.keepBytes(bytes), mode: before?.mode ?? NEW_FILE_MODE };
    await applyChanges(workspace, [{ path: place.path, before, after }]);
    return { path: place.path, version: after?.hash ?? null };
  });
}

const workspaceOutline: Section = async ({ workspace }) =>
  tagged('workspace', (await outline(workspace.root)).join('\n') || 'The workspace is empty.');

const operations = [
  defineOperation({
    name: 'files.list',
    description: 'List what one folder of the workspace holds.',
    route: 'GET /v1/files',
    input: z.strictObject({ path: z.string().default(''), scope: Scope.optional(), ...PageByName }),
    output: pageOf(Entry),
    effect: 'read',
    role: 'viewer',
    agentUses: 'search_files',
    async handler({ path, scope, ...paging }, context) {
      const folder = await (await workspaceFor(context, scope)).locate(path);
      const names = await namesIn(folder);
      if (!names) throw notFound('folder', path);
      const shown = names.filter((name) => !name.startsWith(TEMPORARY_PREFIX));
      const page = pageFrom(shown, paging, String);
      const describe = (held: string) => Promise.all(page.data.map((name) => entryOf(folder, held, name)));
      const entries = (await pinned(folder.absolute, describe).catch(ifMissing)) ?? [];
      return { ...page, data: entries.filter((entry) => entry !== undefined) };
    },
  }),
  defineOperation({
    name: 'files.read',
    description: 'Read a workspace file of up to 20 MB, with its version. What is not UTF-8 text comes as base64.',
    route: 'GET /v1/files/content',
    input: OneFile,
    output: z.object({ path: z.string(), version: z.string(), ...Content }),
    effect: 'read',
    role: 'viewer',
    agentUses: 'read_file',
    async handler(input, context) {
      const file = await existingFile(context, input);
      const { path, size } = file;
      if (size > LARGEST_AS_JSON)
        throw new Problem('too_large', `${path} is larger than 20 MB. Download it instead.`, { status: 413 });
      const bytes = await contentOf(file);
      const shown = shownTo(context, file.names, bytes);
      const encoding = isUtf8(shown) && !shown.includes(0) ? ('utf8' as const) : ('base64' as const);
      return { path, version: hashOf(bytes), content: shown.toString(encoding), encoding };
    },
  }),
  defineOperation({
    name: 'files.download',
    description: 'Download a workspace file of any size.',
    route: 'GET /v1/files/download',
    input: OneFile,
    output: Download,
    effect: 'read',
    role: 'viewer',
    agentUses: 'read_file',
    async handler(input, context) {
      const file = await existingFile(context, input);
      const chunks = (await pinned(file.absolute, open)).createReadStream({ highWaterMark: CHUNK });
      const body = context.caller.agent ? maskChunks(file.names, chunks) : chunks;
      return { name: basename(file.absolute), mediaType: 'application/octet-stream', body };
    },
  }),
  defineOperation({
    name: 'files.write',
    description: 'Create or replace a workspace file.',
    route: 'PUT /v1/files/content',
    input: OneFile.extend({ ...Content, version: ExpectedVersion }),
    output: Saved,
    effect: 'write',
    role: 'member',
    agentUses: 'write_file',
    handler: async (input, context) =>
      saveFile(context, await workspaceFor(context, input.scope), { ...input, bytes: bytesOf(input) }),
  }),
  defineOperation({
    name: 'files.delete',
    description: 'Delete a workspace file.',
    route: 'DELETE /v1/files/content',
    input: OneFile.extend({
      version: z.string().optional().describe('The version last read. If the file is now otherwise, it stays: 409.'),
    }),
    output: Saved,
    effect: 'write',
    role: 'member',
    agentUses: 'delete_file',
    handler: async (input, context) =>
      saveFile(context, await workspaceFor(context, input.scope), { ...input, bytes: null }),
  }),
] as const;

/** Lets people read and change the workspace's files, and shows a run's model what they are. */
export const files = { operations, setup: () => ({ sections: [workspaceOutline] }) } satisfies Feature;
