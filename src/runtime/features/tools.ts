import { resolve } from 'node:path';
import { invalidFile, messageOf, Problem } from '../../domain/problem.ts';
import { operationTools } from '../../operations/as-tools.ts';
import { operations } from '../../operations/index.ts';
import type { Services } from '../../operations/services.ts';
import { fixedSource } from '../../tools/catalog.ts';
import { type ToolDefinition, toolFrom } from '../../tools/define.ts';
import { someOf } from '../../tools/kinds.ts';
import { addressOf, expand } from '../../tools/mcp/settings.ts';
import { mcpSource } from '../../tools/mcp/source.ts';
import { guardedFor, scriptsOf } from '../../tools/scripts.ts';
import type { Tool } from '../../tools/tool.ts';
import { loadToolModule } from '../tool-modules.ts';
import type { Foundations } from '../wiring.ts';

function modulePaths(foundations: Foundations): string[] {
  return foundations.settings.toolModules.map((path) => resolve(foundations.home, expand(path, foundations)));
}

/** The paths in the workspace that hold code which dogged.yaml runs. */
export async function configuredScripts(foundations: Foundations): Promise<string[]> {
  // A server that lacks a variable does not run now, but it will, so its script is guarded all the same.
  const programs = Object.values(foundations.settings.mcpServers)
    .map((server) => addressOf(server, { ...foundations, unset: '' }))
    .filter((address) => 'command' in address);
  const scripts = (await Promise.all(programs.map(scriptsOf))).flat();
  return guardedFor([...scripts, ...modulePaths(foundations)], foundations.workspace);
}

async function ownTools({ catalog, store }: Services, given: ToolDefinition[], paths: string[]): Promise<Tool[]> {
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

/** Adds the operations, the user's own tools and the MCP servers. It comes last, so that a clash of names is seen. */
export async function wireTools(
  foundations: Foundations,
  services: Services,
  given: ToolDefinition[] = [],
): Promise<void> {
  const { settings, log, onClose } = foundations;
  const { catalog } = services;
  catalog.add(operationTools(operations, services));

  const own = await ownTools(services, given, modulePaths(foundations));
  catalog.add(fixedSource(`This installation's own: ${someOf(own.map(({ name }) => name))}`, own));

  const servers = Object.entries(settings.mcpServers).map(([name, server]) =>
    mcpSource(name, server, foundations, log),
  );
  for (const server of servers) catalog.add(server);
  onClose(() => Promise.all(servers.map((server) => server.close())));
}
