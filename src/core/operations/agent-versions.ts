import { stringify } from 'yaml';
import type { Core } from '../core.ts';
import type { Agent } from '../run/agent.ts';
import type { RunSetup } from '../run/run.ts';
import type { AgentVersion } from '../run/version.ts';
import { findAgentFile } from '../workspace/agents.ts';
import { fingerprintOf, PROMPTS_FINGERPRINT, skillsFingerprint } from '../workspace/fingerprints.ts';
import { checkAgent } from './load-agent.ts';

export interface VersionedAgent {
  agent: Agent;
  version: AgentVersion;
}

async function versioned({ models, workspaces }: Core, agent: Agent, source: string): Promise<VersionedAgent> {
  const skills = await skillsFingerprint(workspaces.shared);
  const parts = { model: models.resolve(agent.model), skills, prompts: PROMPTS_FINGERPRINT };
  const id = fingerprintOf({ agent, ...parts });
  return { agent, version: { id, agent: agent.name, ...parts, source, createdAt: new Date().toISOString() } };
}

/** The version that an agent file's text would have with the current model, skills and prompts. */
export function versionFrom(core: Core, name: string, source: string): Promise<VersionedAgent> {
  return versioned(core, checkAgent(core, name, source), source);
}

/** Reads the file afresh, so a new or changed agent needs no restart. */
export async function currentVersion(core: Core, name: string): Promise<VersionedAgent> {
  const file = await findAgentFile(core.workspaces.shared, name);
  return versionFrom(core, file.name, await file.read());
}

function sourceOf({ name: _, prompt, ...settings }: Agent): string {
  return `---\n${stringify(settings)}---\n${prompt}\n`;
}

/** What a `chooseAgent` hook needs in order to give a new run another version of its agent. */
export interface AgentChoice {
  current: VersionedAgent;
  /** False where the agent's definition was given, and not read from its file. */
  byName: boolean;
  /** The setup that the run would have with another version. */
  setupWith(version: VersionedAgent): Promise<RunSetup>;
}

/** A new run's setup, with the version of the agent that it is to use. */
export async function chooseVersion(
  core: Core,
  wanted: Agent | string,
  setupWith: AgentChoice['setupWith'],
): Promise<RunSetup> {
  const byName = typeof wanted === 'string';
  const current = await (byName ? currentVersion(core, wanted) : versioned(core, wanted, sourceOf(wanted)));
  let setup = await setupWith(current);
  for (const choose of core.hooks.chooseAgent) setup = await choose(setup, { current, byName, setupWith });
  return setup;
}
