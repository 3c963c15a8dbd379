import type { Effect } from './results.ts';
import type { RunSetup } from './run.ts';
import type { RunState } from './state.ts';

/** No allow-list can take these away: without them a run could not ask, look around or end. */
export const ALWAYS_ALLOWED = ['update_plan', 'ask_user', 'find_tools', 'call_tool', 'complete'];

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

export function isAllowed({ allow }: Pick<RunSetup, 'allow'>, tool: string): boolean {
  // A cut result points to read_result, which shows only what an allowed tool has already returned.
  if (ALWAYS_ALLOWED.includes(tool) || tool === 'read_result') return true;
  return allow.every((patterns) => matchesAny(patterns, tool));
}

export interface CallFacts {
  tool: string;
  effect: Effect;
  /** The operator's word on this tool, from dogged.yaml. */
  approval?: 'always' | 'never';
  /** The tool's own reason to ask about this input, such as a protected path. */
  concern?: string;
  /** Whether a remembered approval covers the call. */
  granted: boolean;
}

const IRREVERSIBLE = 'It acts outside the workspace and cannot be undone.';

/** Why a call must wait for a person; none where it may run. Only the plain `external` reason can be waived. */
export function reasonsToAsk(state: RunState, facts: CallFacts): { reasons: string[]; rememberable: boolean } {
  const { tool, effect, approval, concern, granted } = facts;
  const { external, restricted } = state.conduct;
  const doubted = effect === 'external' ? external.get(tool)?.doubted : undefined;
  const binding = [
    concern,
    matchesAny(state.setup.ask, tool) && `This run asks before every ${tool}.`,
    approval === 'always' && `The operator asks before every ${tool}.`,
    restricted && effect !== 'read' && 'The run has tried too often to do what it may not.',
    doubted && `It may repeat what this run has already sent out: ${doubted.join('; ')}`,
  ].filter((reason) => typeof reason === 'string');
  const irreversible = effect === 'external' && approval !== 'never' && !granted;
  return { reasons: irreversible ? [...binding, IRREVERSIBLE] : binding, rememberable: binding.length === 0 };
}
