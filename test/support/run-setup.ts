import { AgentSettings, DEFAULT_LIMITS } from '../../src/core/run/agent.ts';
import { GuardSettings } from '../../src/core/run/guard-settings.ts';
import type { RunSetup } from '../../src/core/run/run.ts';

/** What starting a run would journal, for tests that write to a store directly. */
export function runSetup(id: string, changes: Partial<RunSetup> = {}): RunSetup {
  return {
    goal: 'A goal.',
    agent: { ...AgentSettings.parse({}), name: 'default', prompt: '' },
    version: 'test',
    model: 'claude-sonnet-5-6',
    user: 'owner',
    scope: null,
    key: null,
    metadata: {},
    parentId: null,
    rootId: id,
    files: [],
    limits: DEFAULT_LIMITS,
    allow: [],
    ask: [],
    unattended: false,
    guards: GuardSettings.parse({}),
    ...changes,
  };
}
