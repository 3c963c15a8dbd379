import { lstat, rmdir } from 'node:fs/promises';
import { z } from 'zod';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { Name } from '../../core/run/agent.ts';
import { forbidden } from '../../core/run/problem.ts';
import { decodeDocument } from '../../core/workspace/documents.ts';
import { versionOf } from '../../core/workspace/hashes.ts';
import { namesIn } from '../../core/workspace/paths.ts';
import { pinnedName } from '../../core/workspace/pinned.ts';
import { findSkill, listSkills, parseSkill, type Skill, skillEntries } from '../../core/workspace/skills.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { ExpectedVersion, Saved, saveFile, shownTo } from '../files/index.ts';

const SkillView = z.object({
  name: z.string(),
  path: z.string(),
  description: z.string(),
  error: z.string().nullable().describe('What is wrong with the file. Runs cannot use such a skill.'),
  source: z.string().describe('The text of SKILL.md.'),
  version: z.string().nullable().describe('Of the file, for skills.save.'),
});

async function viewOf(workspace: Workspace, { body: _, ...skill }: Skill): Promise<z.infer<typeof SkillView>> {
  // A skill may be broken because its file cannot be reached.
  const version = await workspace.locate(skill.path).then(
    ({ absolute }) => versionOf(absolute),
    () => null,
  );
  return { ...skill, version: version?.hash ?? null };
}

function writable({ caller, workspaces }: OperationContext): Workspace {
  if (!caller.scopes) return workspaces.shared;
  throw forbidden('Skills are shared, and read-only from within a scope.');
}

/** File by file, so that each is kept in the snapshots. A link is deleted, and never followed. */
async function deleteTree(context: OperationContext, workspace: Workspace, path: string): Promise<void> {
  const place = await workspace.locate(path, { follow: false });
  if ((await lstat(place.absolute)).isDirectory()) {
    for (const name of (await namesIn(place)) ?? []) await deleteTree(context, workspace, `${path}/${name}`);
    await pinnedName(place.absolute, rmdir);
  } else await saveFile(context, workspace, { path, bytes: null });
}

const OneSkill = z.strictObject({ id: Id.describe("The skill's name.") });

export const skillOperations = [
  defineOperation({
    name: 'skills.list',
    description: 'List the skills, and what is wrong with any whose file is broken.',
    route: 'GET /v1/skills',
    input: z.strictObject(PageInput),
    output: pageOf(SkillView.omit({ source: true })),
    effect: 'read',
    role: 'viewer',
    async handler(paging, { workspaces: { shared } }) {
      const page = pageFrom(await skillEntries(shared), paging, String);
      const views = await Promise.all((await listSkills(shared, page.data)).map((skill) => viewOf(shared, skill)));
      return { ...page, data: views.map(({ source: _, ...brief }) => brief) };
    },
  }),
  defineOperation({
    name: 'skills.get',
    description: "Get a skill's description and file.",
    route: 'GET /v1/skills/:id',
    input: OneSkill,
    output: SkillView,
    effect: 'read',
    role: 'viewer',
    async handler({ id }, context) {
      const { shared } = context.workspaces;
      const view = await viewOf(shared, await findSkill(shared, id));
      return { ...view, source: shownTo(context, [view.path], Buffer.from(view.source)).toString() };
    },
  }),
  defineOperation({
    name: 'skills.save',
    description: 'Create or replace skills/NAME/SKILL.md. A file that would not load is refused.',
    route: 'PUT /v1/skills/:id',
    input: z.strictObject({
      id: Name.describe("The skill's name."),
      source: z.string().refine((text) => Buffer.byteLength(text) <= 1_000_000, 'must be 1 MB at most'),
      version: ExpectedVersion,
    }),
    output: SkillView,
    effect: 'write',
    role: 'approver',
    agentUses: 'write_file',
    async handler({ id, source, version }, context) {
      const workspace = writable(context);
      const { path } = await findSkill(workspace, id).catch(() => ({ path: `skills/${id}/SKILL.md` }));
      const bytes = Buffer.from(source);
      parseSkill(decodeDocument(bytes, path), path);
      await saveFile(context, workspace, { path, version, bytes });
      return viewOf(workspace, await findSkill(workspace, id));
    },
  }),
  defineOperation({
    name: 'skills.delete',
    description: 'Delete a skill, with the files in its folder.',
    route: 'DELETE /v1/skills/:id',
    input: OneSkill,
    output: Saved,
    effect: 'write',
    role: 'approver',
    agentUses: 'delete_file',
    async handler({ id }, context) {
      const workspace = writable(context);
      const { name, path } = await findSkill(workspace, id);
      await deleteTree(context, workspace, `skills/${name}`);
      return { path, version: null };
    },
  }),
] as const;
