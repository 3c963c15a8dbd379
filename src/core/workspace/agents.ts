import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Agent, AgentSettings } from '../run/agent.ts';
import { notFound } from '../run/problem.ts';
import { parseFrontMatter, readDocument, readFrom } from './documents.ts';
import { packaged } from './packaged.ts';
import { namesIn } from './paths.ts';
import type { Workspace } from './workspace.ts';

export interface AgentFile {
  name: string;
  /** As a person would name it, such as agents/writer.md. */
  path: string;
  builtIn: boolean;
  /** The text of the file as it is now. */
  read(): Promise<string>;
}

function markdownAmong(files: string[] = []): [name: string, file: string][] {
  return files.filter((file) => /^[^.~].*\.md$/i.test(file)).map((file) => [file.slice(0, -3).normalize(), file]);
}

/** The built-in agents and the workspace's own, which replace those of the same name. */
export async function listAgentFiles(workspace: Pick<Workspace, 'locate'>): Promise<AgentFile[]> {
  const found = new Map<string, AgentFile>();
  const folder = packaged('prompts', 'agents');
  for (const builtIn of [true, false]) {
    const files = builtIn ? await readdir(folder) : await namesIn(await workspace.locate('agents'));
    for (const [name, file] of markdownAmong(files)) {
      const path = `agents/${file}`;
      const read = async (): Promise<string> => {
        const text = builtIn ? await readDocument(join(folder, file), path) : await readFrom(workspace, path);
        if (text === undefined) throw notFound('agent', name);
        return text;
      };
      found.set(name, { name, path, builtIn, read });
    }
  }
  return [...found.values()].sort((a, b) => a.name.localeCompare(b.name));
}

export async function findAgentFile(workspace: Workspace, name: string): Promise<AgentFile> {
  const files = await listAgentFiles(workspace);
  const file = files.find((candidate) => candidate.name === name.normalize());
  if (!file) throw notFound('agent', name, `The agents are: ${files.map((other) => other.name).join(', ')}.`);
  return file;
}

export function parseAgent(name: string, text: string): Agent {
  const { settings, body } = parseFrontMatter(AgentSettings, text, `agents/${name}.md`);
  return { name, ...settings, prompt: body };
}
