import type { Core } from '../core.ts';
import type { Agent } from '../run/agent.ts';
import { matchesPattern } from '../run/policy.ts';
import { invalidFile, messageOf } from '../run/problem.ts';
import type { Catalog } from '../tools/catalog.ts';
import { compileSchema } from '../tools/json-schema.ts';
import { findAgentFile, parseAgent } from '../workspace/agents.ts';

/** The first pattern that matches no tool. Patterns with a slash are skipped: their MCP server may just be down. */
export function findUnknownTool({ sources }: Catalog, patterns: string[] = []): string | undefined {
  const isKnown = (pattern: string): boolean =>
    sources.some(
      (source) =>
        source.tools().has(pattern) || [...source.tools().keys()].some((name) => matchesPattern(pattern, name)),
    );
  return patterns.find((pattern) => !pattern.includes('/') && !isKnown(pattern));
}

/** Parses an agent file and checks what its syntax cannot: a misspelt name under `ask` would be a lost rule. */
export function checkAgent({ catalog }: Core, name: string, text: string): Agent {
  const agent = parseAgent(name, text);
  const path = `agents/${name}.md`;
  const named = { tools: agent.tools, ask: agent.ask, 'require.tools': agent.require?.tools };
  for (const [field, patterns] of Object.entries(named)) {
    const unknown = findUnknownTool(catalog, patterns);
    if (unknown) throw invalidFile(path, `${field}: there is no tool ${JSON.stringify(unknown)}.`);
  }
  try {
    if (agent.require?.data) compileSchema(agent.require.data);
  } catch (error) {
    throw invalidFile(path, `require.data: ${messageOf(error)}`);
  }
  return agent;
}

/** Reads the file afresh, so a new or changed agent needs no restart. */
export async function loadAgent(core: Core, name: string): Promise<Agent> {
  const file = await findAgentFile(core.workspaces.shared, name);
  return checkAgent(core, file.name, await file.read());
}
