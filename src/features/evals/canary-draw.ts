import type { Core } from '../../core/core.ts';
import {
  type AgentChoice,
  currentVersion,
  type VersionedAgent,
  versionFrom,
} from '../../core/operations/agent-versions.ts';
import { isIsolated } from '../../core/run/isolation.ts';
import { ifProblem } from '../../core/run/problem.ts';
import type { RunSetup } from '../../core/run/run.ts';
import { versionQueries } from '../versions/index.ts';
import type { Candidate } from './candidate.ts';
import { candidateQueries } from './candidate-queries.ts';

/** The candidate's agent, unless the candidate or the current version has changed since the evaluation. */
export async function stillAsTested(
  core: Core,
  candidate: Candidate,
  current: VersionedAgent,
): Promise<VersionedAgent | undefined> {
  if (current.version.id !== candidate.baseVersion) return undefined;
  const proposed = await versionFrom(core, candidate.agent, candidate.source).catch(ifProblem);
  return proposed?.version.id === candidate.version ? proposed : undefined;
}

export async function isOutdated(core: Core, candidate: Candidate): Promise<boolean> {
  const current = await currentVersion(core, candidate.agent).catch(ifProblem);
  return !current || !(await stillAsTested(core, candidate, current));
}

/** Sends a share of an agent's new runs to its canary, if it has one. Evaluation trials are never diverted. */
export async function drawCanary(core: Core, setup: RunSetup, choice: AgentChoice): Promise<RunSetup> {
  if (isIsolated(setup) || !choice.byName) return setup;
  const candidate = await candidateQueries(core.store).canaryOf(choice.current.agent.name);
  const proposed = candidate && (await stillAsTested(core, candidate, choice.current));
  if (!proposed) return setup;
  const { id: candidateId, share } = candidate;
  if (Math.random() >= share) return { ...setup, canary: { candidateId, arm: 'current', share } };
  const drawn = await choice.setupWith(proposed);
  await versionQueries(core.store).record(proposed.version);
  return { ...drawn, instructions: setup.instructions, canary: { candidateId, arm: 'candidate', share } };
}
