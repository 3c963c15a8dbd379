import { indexedEntries, type RunFilter, type RunQueries } from '../../core/journal/runs.ts';
import { type Section, tagged } from '../../core/model/briefing.ts';
import { ENDINGS } from '../../core/run/run.ts';
import { bullets, oneLine } from '../../core/run/text.ts';
import { audienceOf, givenMetadata, OWN_METADATA_KEYS } from './audience.ts';

const MOST_RUNS = 5;

/** The goals of the latest ended runs that have this one's user, scope and metadata. */
export function recentRuns(runs: RunQueries): Section {
  return async ({ state: { id, setup } }) => {
    if (setup.parentId || setup.trial || setup.agent.memory === false) return undefined;
    const metadata = givenMetadata(setup.metadata);
    const filter: RunFilter = {
      status: [...ENDINGS],
      scope: setup.scope,
      user: setup.user,
      metadata: indexedEntries(metadata),
      metadataKeys: [...Object.keys(metadata), ...OWN_METADATA_KEYS],
      parentId: null,
      listedOnly: true,
    };
    const lines = (await runs.list(filter, { limit: MOST_RUNS, before: id }))
      // The metadata index omits long values and treats 1 as "1", so the match is checked exactly here.
      .filter((run) => audienceOf(run) === audienceOf(setup))
      .map(({ id: runId, createdAt, goal, result, status }) => {
        return `${runId}, ${createdAt.slice(0, 10)}, ${status === 'completed' ? result?.outcome : status}: ${oneLine(goal, 160)}`;
      });
    return lines.length > 0 ? tagged('recent_runs', bullets(lines)) : undefined;
  };
}
