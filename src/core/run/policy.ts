import type { Effect } from './results.ts';
import type { RunSetup } from './run.ts';
import type { RunState } from './state.ts';

/** No allow-list can take these away: without them a run could not ask, look around or end. */
export const ALWAYS_OFFERED = ['update_plan', 'ask_user', 'find_tools', 'call_tool', 'complete'];

/** `*` stands for any run of characters; all else is literal. */
export function matchesPattern(pattern: string, name: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, from);
    if (found === -1) return false;
    from = found + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

export function matchesAny(patterns: string[], name: string): boolean {
  return patterns.some((pattern) => matchesPattern(pattern, name));
}

/**
 * Dogged itself directs the model to read_result and read_skill, so no allow-list blocks them. Both are harmless: one
 * shows what an allowed tool has already returned, and the other shows instructions.
 */
export function isAlwaysAllowed(tool: string): boolean {
  return ALWAYS_OFFERED.includes(tool) || tool === 'read_result' || tool === 'read_skill';
}

export function isAllowed({ allow }: Pick<RunSetup, 'allow'>, tool: string): boolean {
  return isAlwaysAllowed(tool) || allow.every((patterns) => matchesAny(patterns, tool));
}

export interface CallFacts {
  tool: string;
  effect: Effect;
  /** The operator's setting for this tool in dogged.yaml. */
  approval?: 'always' | 'never';
  /** The tool's own reason to ask about this input, such as a protected path. */
  concern?: string;
  /** The reach of a remembered approval that covers the call, if there is one. */
  grant?: 'run' | 'agent';
}

/** Why a call must wait for a person. A grant can waive the `routine` reasons, and nothing waives the `binding` ones. */
export function reasonsToAsk(
  { setup, guardState }: RunState,
  facts: CallFacts,
): { binding: string[]; routine: string[] } {
  const { tool, effect, approval, concern, grant } = facts;
  const isExternal = effect === 'external';
  const unconfirmed = isExternal && guardState.external.get(tool)?.unconfirmed;
  const binding = [
    concern,
    approval === 'always' && `The operator asks before every ${tool}.`,
    guardState.restricted && effect !== 'read' && 'The run has tried too often to do what it may not.',
    unconfirmed && `It may repeat what this run has already sent out: ${unconfirmed.join('; ')}`,
    isExternal && guardState.mayRepeatSubAgent && 'It may repeat what another part of this run has already sent out.',
  ];
  // A grant to the agent predates this run, so it waives only the agent's own `ask` patterns, not the run's.
  const asked = { none: setup.ask, agent: setup.ask.slice(setup.agent.ask.length), run: [] }[grant ?? 'none'];
  const routine = [
    matchesAny(asked, tool) && `This run asks before ${tool}.`,
    isExternal && approval !== 'never' && !grant && 'It acts outside the workspace and cannot be undone.',
  ];
  const given = (reasons: unknown[]): string[] => reasons.filter((reason) => typeof reason === 'string');
  return { binding: given(binding), routine: given(routine) };
}
