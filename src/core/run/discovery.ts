import type { DataOf } from './events.ts';

/** How the result of a search that found nothing begins. Journals hold it, so it must not change. */
export const NOTHING_FOUND = 'No tool matches.';

/** Whether a call was a search for a tool that the run does not have. */
export function foundNothing({ tool, summary }: Pick<DataOf<'tool.finished'>, 'tool' | 'summary'>): boolean {
  return tool === 'find_tools' && summary.startsWith(NOTHING_FOUND);
}
