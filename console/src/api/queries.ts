import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
  useQueryClient,
} from '@tanstack/react-query';
import type { InputOf, OperationName, OutputOf } from '../../../src/client/index.ts';
import { isPassing } from '../../../src/client/index.ts';
import { Problem } from '../../../src/core/run/problem.ts';
import { useSession } from './session.ts';

/**
 * Lists are polled, and only while their tab is visible. A browser has six connections to a server, and a stream for
 * each tab would use them up; polling also sees files that were changed outside Dogged.
 */
const LIVE_MS = 2000;

export const statusOf = (error: unknown): number | undefined => (error instanceof Problem ? error.status : undefined);

/** A live query always polls, and any other until the server answers it. */
function polling(live: boolean): (query: { state: { error: Error | null } }) => number | false {
  return ({ state: { error } }) => (error ? isPassing(error) : live) && LIVE_MS;
}

export function createQueryClient(onUnauthorized: () => void): QueryClient {
  const onError = (error: Error): void => {
    if (statusOf(error) === 401) onUnauthorized();
  };
  return new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError }),
    // The server is often on this machine, where it makes no difference that the browser is offline.
    defaultOptions: {
      queries: { retry: false, networkMode: 'always', refetchInterval: polling(false) },
      mutations: { networkMode: 'always' },
    },
  });
}

interface ReadOptions {
  live?: boolean;
  enabled?: boolean;
  /** Reads again whenever this changes, and shows the last answer meanwhile. */
  asOf?: unknown;
}

function freshnessOf({ live = false, enabled, asOf }: ReadOptions) {
  return {
    enabled,
    refetchInterval: polling(live),
    ...(asOf !== undefined && { placeholderData: keepPreviousData, gcTime: 0 }),
  };
}

export function useRead<Name extends OperationName>(
  name: Name,
  input: InputOf<Name>,
  options: ReadOptions = {},
): UseQueryResult<OutputOf<Name>> {
  const { client } = useSession();
  return useQuery<OutputOf<Name>>({
    queryKey: [name, input, options.asOf],
    queryFn: ({ signal }) => client.call(name, input, { signal }),
    ...freshnessOf(options),
  });
}

type ListName = {
  [Name in OperationName]: OutputOf<Name> extends { data: unknown[]; next: string | null } ? Name : never;
}[OperationName];

export type ItemOf<Name extends OperationName> = OutputOf<Name> extends { data: (infer Item)[] } ? Item : never;

export interface List<Item> {
  data: Item[] | undefined;
  error: Error | null;
  refetch(): unknown;
  /** Absent on the last page. */
  more?: () => void;
}

export function useList<Name extends ListName>(
  name: Name,
  input: InputOf<Name>,
  options: ReadOptions = {},
): List<ItemOf<Name>> {
  const { client } = useSession();
  const { data, error, refetch, hasNextPage, fetchNextPage } = useInfiniteQuery({
    queryKey: [name, input, options.asOf, 'pages'],
    queryFn: async ({ pageParam: cursor, signal }) =>
      (await client.call(name, { ...input, cursor }, { signal })) as { data: ItemOf<Name>[]; next: string | null },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap((page) => page.data),
    ...freshnessOf(options),
  });
  return { data, error, refetch, more: hasNextPage ? () => void fetchNextPage() : undefined };
}

/** Runs something that changes the server, then reads again whatever is on show. */
export function useTask<Input = void, Output = unknown>(
  task: (input: Input) => Promise<Output>,
  onSuccess?: (output: Output, input: Input) => void,
): UseMutationResult<Output, Error, Input> {
  const queries = useQueryClient();
  return useMutation({
    mutationFn: task,
    onSuccess,
    // Deferred, so that a page which `onSuccess` has left does not ask for what was just deleted.
    onSettled: () => void setTimeout(() => void queries.invalidateQueries()),
  });
}

export function useAction<Name extends OperationName>(
  name: Name,
  onSuccess?: (output: OutputOf<Name>, input: InputOf<Name>) => void,
): UseMutationResult<OutputOf<Name>, Error, InputOf<Name>> {
  const { client } = useSession();
  return useTask((input: InputOf<Name>) => client.call(name, input), onSuccess);
}
