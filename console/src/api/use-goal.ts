import { useQuery } from '@tanstack/react-query';
import { oneLine } from '../../../src/core/run/text.ts';
import { useSession } from './session.ts';

/** A run's goal, on one line. It never changes, so deciding one of many requests does not read the others' again. */
export function useGoal(runId: string): string | undefined {
  const { client } = useSession();
  return useQuery({
    queryKey: ['goal', runId],
    queryFn: async ({ signal }) => oneLine((await client.call('runs.get', { id: runId }, { signal })).goal),
    staleTime: 'static',
  }).data;
}
