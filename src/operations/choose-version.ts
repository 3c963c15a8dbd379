import { stringify } from 'yaml';
import type { Agent } from '../domain/agent.ts';
import { Problem } from '../domain/problem.ts';
import type { RunSetup } from '../domain/run.ts';
import type { AgentVersion, Candidate } from '../domain/version.ts';
import { findAgentFile } from '../workspace/agents.ts';
import { fingerprintOf, PROMPTS_FINGERPRINT, skillsFingerprint } from '../workspace/fingerprints.ts';
import { checkAgent } from './load-agent.ts';
import type { Services } from './services.ts';

export interface VersionedAgent {
  agent: Agent;
  version: AgentVersion;
}

/** For `catch`: a file is missing or would not run. Any other failure is rethrown. */
export function ifBroken(error: unknown): undefined {
  if (error instanceof Problem) return undefined;
  throw error;
}

async function versioned({ models, workspaces }: Services, agent: Agent, source: string): Promise<VersionedAgent> {
  const skills = await skillsFingerprint(workspaces.shared);
  const parts = { model: models.resolve(agent.model), skills, prompts: PROMPTS_FINGERPRINT };
  const id = fingerprintOf({ agent, ...parts });
  return { agent, version: { id, agent: agent.name, ...parts, source, createdAt: new Date().toISOString() } };
}

/** The version that the text of an agent file would be, here and now. */
export function versionFrom(services: Services, name: string, source: string): Promise<VersionedAgent> {
  return versioned(services, checkAgent(services, name, source), source);
}

/** Reads the file afresh, so a new or changed agent needs no restart. */
export async function currentVersion(services: Services, name: string): Promise<VersionedAgent> {
  const file = await findAgentFile(services.workspaces.shared, name);
  return versionFrom(services, file.name, await file.read());
}

/** The candidate's agent, unless it or the one that it would replace is no longer the version that met the gate. */
export async function stillAsTested(
  services: Services,
  candidate: Candidate,
  current: VersionedAgent,
): Promise<VersionedAgent | undefined> {
  if (current.version.id !== candidate.baseVersion) return undefined;
  const proposed = await versionFrom(services, candidate.agent, candidate.source).catch(ifBroken);
  return proposed?.version.id === candidate.version ? proposed : undefined;
}

export async function isOutdated(services: Services, candidate: Candidate): Promise<boolean> {
  const current = await currentVersion(services, candidate.agent).catch(ifBroken);
  return !current || !(await stillAsTested(services, candidate, current));
}

function sourceOf({ name: _, prompt, ...settings }: Agent): string {
  return `---\n${stringify(settings)}---\n${prompt}\n`;
}

/**
 * A new run's setup, with the version that it is to use and its user's own instructions. An agent that is given by
 * name may be drawn from its canary. A trial has neither, so that it measures the one version alone.
 */
export async function chooseVersion(
  services: Services,
  wanted: Agent | string,
  setupFor: (agent: Agent, version: string) => Promise<RunSetup>,
): Promise<RunSetup> {
  const { store } = services;
  const use = async ({ agent, version }: VersionedAgent): Promise<RunSetup> => {
    const setup = await setupFor(agent, version.id);
    await store.versions.record(version);
    return setup;
  };
  const byName = typeof wanted === 'string';
  const current = await (byName ? currentVersion(services, wanted) : versioned(services, wanted, sourceOf(wanted)));
  const usual = await use(current);
  if (usual.trial) return usual;

  const instructions = await store.instructions.find(usual.user, current.agent.name);
  const candidate = byName ? await store.candidates.canaryOf(current.agent.name) : undefined;
  const proposed = candidate && (await stillAsTested(services, candidate, current));
  if (!proposed) return { ...usual, instructions };
  const { id: candidateId, share } = candidate;
  const arm = Math.random() < share ? 'candidate' : 'current';
  return { ...(arm === 'candidate' ? await use(proposed) : usual), instructions, canary: { candidateId, arm, share } };
}
