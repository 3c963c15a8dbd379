import { dirname } from 'node:path';
import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { type Section, tagged } from '../../core/model/briefing.ts';
import { Problem } from '../../core/run/problem.ts';
import { bullets, count, oneLine, paragraphs } from '../../core/run/text.ts';
import { readPath } from '../../core/tools/builtin/read-file.ts';
import { fixedSource } from '../../core/tools/catalog.ts';
import { builtIn, type Tool } from '../../core/tools/tool.ts';
import { outline } from '../../core/workspace/outline.ts';
import { locate } from '../../core/workspace/paths.ts';
import { maskSecrets } from '../../core/workspace/secrets.ts';
import { findSkill, listSkills, type Skill, skillEntries } from '../../core/workspace/skills.ts';
import type { Workspace } from '../../core/workspace/workspace.ts';
import { skillOperations } from './operations.ts';

/** The most skills that the first message lists. It also bounds the files that a run reads at its start. */
const MOST_OFFERED = 100;
const LONGEST_DESCRIPTION = 1024;

function lineOf({ name, description, error }: Skill): string {
  const about = error ? `BROKEN, so it cannot be used. ${error}` : description;
  return `${oneLine(name)}: ${oneLine(about, LONGEST_DESCRIPTION)}`;
}

const skillList: Section = async ({ shared }) => {
  const entries = await skillEntries(shared).catch(() => []);
  const found = await listSkills(shared, entries.slice(0, MOST_OFFERED));
  if (found.length === 0) return undefined;
  const how =
    'Where one fits the goal, load it first and follow it: call_tool {"name":"read_skill","input":{"name":NAME}}.';
  const rest = entries.length > MOST_OFFERED && 'There are more. read_skill with no name lists them all.';
  return tagged('skills', paragraphs(how, bullets(found.map(lineOf)), rest));
};

/** Skills are shared, so this reads them for any run, whatever its scope or allow-list, and reads nothing else. */
function readSkill(shared: Workspace): Tool {
  return builtIn({
    name: 'read_skill',
    description: "Load a skill's instructions, or one of its files. With no name, list the skills.",
    input: z.strictObject({
      name: z.string().min(1).max(255).optional(),
      file: z.string().min(1).optional().describe("Relative to the skill's folder."),
      offset: z.int().min(0).optional().describe('The first line of the file to read.'),
    }),
    effect: 'read',
    local: true,
    async run({ name, file, offset }, context) {
      if (name === undefined) {
        const found = await listSkills(shared);
        return { summary: `${count(found.length, 'skill')}.`, data: bullets(found.map(lineOf)) };
      }
      const skill = await findSkill(shared, name);
      if (skill.error) throw new Problem('invalid_file', skill.error, { hint: 'Tell the user, and do without it.' });
      const { absolute: folder } = await shared.locate(dirname(skill.path));
      if (file) {
        const workspace = { ...shared, locate: (path: string) => locate(folder, path) };
        return { ...(await readPath({ path: file, offset }, { ...context, workspace })), saw: undefined };
      }
      const files = (await outline(folder)).filter((path) => !/^skill\.md$|\/$/i.test(path));
      const more =
        files.length > 0 && `Its files are in ${dirname(skill.path)}/. Read one with \`file\`:\n${bullets(files)}`;
      const body = maskSecrets([skill.path], Buffer.from(skill.body)).toString();
      return { summary: `The skill ${skill.name}. Follow it.`, data: paragraphs(body, more) };
    },
  });
}

export const skills = {
  operations: skillOperations,
  setup: (core) => ({ tools: [fixedSource('Skills.', [readSkill(core.workspaces.shared)])], sections: [skillList] }),
} satisfies Feature;
