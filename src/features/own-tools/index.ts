import { resolve } from 'node:path';
import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import { invalidFile, messageOf, Problem } from '../../core/run/problem.ts';
import { settingsOf } from '../../core/settings.ts';
import { fixedSource } from '../../core/tools/catalog.ts';
import type { Tool } from '../../core/tools/tool.ts';
import { expand, guardedFor, surroundingsOf } from '../mcp/index.ts';
import { someOf } from '../tool-search/index.ts';
import { type ToolDefinition, toolFrom } from './define.ts';
import { loadToolModule } from './modules.ts';

export { defineTool, type ToolCall } from './define.ts';
export type { ToolDefinition };

const SETTINGS = { toolModules: z.array(z.string().min(1)).default([]) };

async function loadTools({ catalog, store }: Core, given: ToolDefinition[], paths: string[]): Promise<Tool[]> {
  const tools = new Map<string, Tool>();
  function add(definition: ToolDefinition): void {
    const tool = toolFrom(definition, store.redact);
    const holder = catalog.peek(tool.name) ? 'a built-in one' : tools.has(tool.name) && 'another of yours';
    if (holder) throw new Problem('invalid_tool', `The tool ${tool.name} has the same name as ${holder}. Rename it.`);
    tools.set(tool.name, tool);
  }
  given.forEach(add);
  for (const path of new Set(paths)) {
    try {
      (await loadToolModule(path)).forEach(add);
    } catch (error) {
      throw invalidFile(path, messageOf(error));
    }
  }
  return [...tools.values()];
}

async function setup(core: Core): Promise<Contributions> {
  const surroundings = surroundingsOf(core);
  const paths = settingsOf(core, SETTINGS).toolModules.map((path) =>
    resolve(surroundings.home, expand(path, surroundings)),
  );
  const programs = await guardedFor(paths, surroundings.workspace);
  const tools = await loadTools(core, core.suppliedTools as ToolDefinition[], paths);
  return {
    tools: [fixedSource(`This installation's own: ${someOf(tools.map(({ name }) => name))}`, tools)],
    hooks: { protectedPrograms: () => programs },
  };
}

export const ownTools = { settings: SETTINGS, setup } satisfies Feature;
