import type { Run } from './run.ts';
import { sum } from './sum.ts';
import { addUsage, type Spent } from './usage.ts';

export type TreeMember = Spent & Pick<Run, 'id' | 'parentId'>;
type TreeTotals = Pick<Run, 'treeUsage' | 'treeTurns'>;

/** A run, and then its sub-agents at any depth, which are found among `relatives`. */
export function familyOf<Member extends Pick<Run, 'id' | 'parentId'>>(run: Member, relatives: Member[]): Member[] {
  const family = new Map([[run.id, run]]);
  for (let size = 0; size < family.size; ) {
    size = family.size;
    for (const other of relatives) if (other.parentId && family.has(other.parentId)) family.set(other.id, other);
  }
  return [...family.values()];
}

/** Adds what a run has spent together with its sub-agents. */
export function withTreeTotals<Member extends TreeMember>(run: Member, relatives: TreeMember[]): Member & TreeTotals {
  const members = familyOf<TreeMember>(run, relatives);
  return {
    ...run,
    treeUsage: members.map(({ usage }) => usage).reduce(addUsage),
    treeTurns: sum(members.map(({ turns }) => turns)),
  };
}

/** What a run's goal has cost. */
export function spentByTree({ treeTurns, treeUsage }: TreeTotals): Spent {
  return { turns: treeTurns, usage: treeUsage };
}
