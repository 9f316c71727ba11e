import { MutationCache, QueryCache, QueryClient, useInfiniteQuery, useMutation, useQuery } from '@tanstack/react-query';
import type { Page } from '../../core/kernel/base/pages.js';
import { api, ApiError, type Query } from './client.js';

/** How often what is live is read again, while the tab can be seen. */
export const LIVE_MS = 2000;
const QUIET_MS = 10_000;

export const ME = ['session'];

function onError(error: Error): void {
  if (error instanceof ApiError && error.status === 401) queries.setQueryData(ME, null);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // The server may be on this machine, so the browser's idea of being offline says nothing.
    queries: { networkMode: 'always', retry: false },
    mutations: { networkMode: 'always' },
  },
});

/** For when the user changes. */
export function forgetReads(): void {
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== ME[0] });
}

interface Reading {
  query?: Query;
  /** Milliseconds between reads. False for what never changes. */
  every?: number | false;
  enabled?: boolean;
}

/** What found the server away is tried again soon, and what was refused is not tried again. */
function intervalAfter(error: Error | null, every: number | false): number | false {
  if (!(error instanceof ApiError)) return every;
  return error.isAway ? LIVE_MS : error.status < 500 ? false : every;
}

export function useApi<T>(route: string, { query, every = QUIET_MS, enabled }: Reading = {}) {
  return useQuery({
    queryKey: [route, query],
    queryFn: () => api.get<T>(route, query),
    refetchInterval: ({ state }) => intervalAfter(state.error, every),
    enabled,
  });
}

/** A list, as far as it has been paged. `More` gets the next page. */
export function usePages<T>(route: string, { query, every = QUIET_MS, enabled }: Reading = {}) {
  return useInfiniteQuery({
    queryKey: [route, query, 'pages'],
    queryFn: ({ pageParam }) => api.get<Page<T>>(route, { ...query, cursor: pageParam }),
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ items }) => items),
    refetchInterval: ({ state }) => intervalAfter(state.error, every),
    enabled,
  });
}

/** A change. Whatever is on the screen is read again afterwards, since even a refusal may mean that it is out of date. */
export function useAction<Result, Input = void>(
  act: (input: Input) => Promise<Result>,
  onDone?: (result: Result) => void,
) {
  return useMutation({
    mutationFn: act,
    onSuccess: onDone,
    onSettled: () => void queries.invalidateQueries(),
  });
}
