import { stat } from 'node:fs/promises';
import { z } from 'zod';
import { invalidFile, messageOf, notFound } from '../run/problem.ts';
import { parseFrontMatter, readFrom } from './documents.ts';
import { namesIn } from './paths.ts';
import type { Workspace } from './workspace.ts';

const NO_DESCRIPTION = 'say what the skill does and when to use it, in front matter between two "---" lines';

/** Loose, so that a skill written for another program loads. Its other fields, `allowed-tools` too, grant nothing. */
const SkillSettings = z.looseObject({
  name: z.unknown().optional(),
  description: z.string(NO_DESCRIPTION).trim().min(1, NO_DESCRIPTION),
});

export interface Skill {
  /** The name of its folder. */
  name: string;
  /** Such as skills/minutes/SKILL.md. */
  path: string;
  description: string;
  body: string;
  /** The text of the file. */
  source: string;
  /** What is wrong with the file. Runs are not offered such a skill. */
  error: string | null;
}

export function parseSkill(source: string, path: string): Pick<Skill, 'description' | 'body'> {
  const { settings, body } = parseFrontMatter(SkillSettings, source, path);
  return { description: settings.description, body };
}

async function entriesOf(workspace: Workspace, folder: string): Promise<string[]> {
  return (await namesIn(await workspace.locate(folder))) ?? [];
}

/** The entries of skills/ that may be skills, in order, without opening any. */
export async function skillEntries(workspace: Workspace): Promise<string[]> {
  return (await entriesOf(workspace, 'skills')).filter((entry) => !/^([.~]|readme\.md$)/i.test(entry)).sort();
}

/** The skill at one entry of skills/, or undefined where it is none. A broken one has an `error`, and never throws. */
async function loadSkill(workspace: Workspace, entry: string): Promise<Skill | undefined> {
  const folder = `skills/${entry}`;
  const skill = { name: entry.normalize(), path: `${folder}/SKILL.md`, description: '', body: '', source: '' };
  try {
    const file = (await entriesOf(workspace, folder)).find((name) => name.toLowerCase() === 'skill.md');
    if (!file) {
      if (!/\.md$/i.test(entry) || !(await stat((await workspace.locate(folder)).absolute)).isFile()) return undefined;
      skill.path = folder;
      throw invalidFile(folder, `a skill is a folder. Move this file to ${folder.slice(0, -3)}/SKILL.md.`);
    }
    skill.path = `${folder}/${file}`;
    skill.source = (await readFrom(workspace, skill.path)) ?? '';
    return { ...skill, ...parseSkill(skill.source, skill.path), error: null };
  } catch (error) {
    return { ...skill, error: messageOf(error) };
  }
}

/** The skills with their text, by name: all of them, or those at the given entries. */
export async function listSkills(workspace: Workspace, entries?: string[]): Promise<Skill[]> {
  const skills = await Promise.all(
    (entries ?? (await skillEntries(workspace))).map((entry) => loadSkill(workspace, entry)),
  );
  return skills.filter((skill) => skill !== undefined);
}

export async function findSkill(workspace: Workspace, name: string): Promise<Skill> {
  const entry = (await skillEntries(workspace)).find((each) => each.normalize() === name.normalize());
  const skill = entry && (await loadSkill(workspace, entry));
  if (!skill) throw notFound('skill', name);
  return skill;
}
