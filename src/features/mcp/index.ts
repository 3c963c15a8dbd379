import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import { settingsOf } from '../../core/settings.ts';
import { guardedFor, scriptsOf } from './scripts.ts';
import { addressOf, expand, McpServers, type Surroundings, secretsOf } from './settings.ts';
import { mcpSource } from './source.ts';

export { expand, guardedFor, mcpSource };

const SETTINGS = { mcpServers: McpServers };

export const mcpServersOf = (core: Pick<Core, 'settings'>): McpServers => settingsOf(core, SETTINGS).mcpServers;

export function surroundingsOf({ settingsFolder, workspaces, env }: Core): Surroundings {
  return { home: settingsFolder, workspace: workspaces.shared.root, env };
}

async function setup(core: Core): Promise<Contributions> {
  const surroundings = surroundingsOf(core);
  const servers = Object.entries(mcpServersOf(core));
  // A server whose variable is unset cannot start now but may later, so its script is protected anyway.
  const programs = servers
    .map(([, server]) => addressOf(server, { ...surroundings, unset: '' }))
    .filter((address) => 'command' in address);
  const scripts = await guardedFor((await Promise.all(programs.map(scriptsOf))).flat(), surroundings.workspace);

  const sources = servers.map(([name, server]) => mcpSource(name, server, surroundings, core.log));
  core.onClose(() => Promise.all(sources.map((source) => source.close())));
  return { tools: sources, hooks: { protectedPrograms: () => scripts } };
}

export const mcp = {
  settings: SETTINGS,
  secrets: (given) => secretsOf(mcpServersOf(given), given.env),
  setup,
} satisfies Feature;
