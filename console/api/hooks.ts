import {
  MutationCache,
  notifyManager,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import { useSyncExternalStore } from 'react';
import type { Page } from '../../core/kernel/base/pages.js';
import { isAttended, onReturn } from './attention.js';
import { api, ApiError, isUnavailable } from './client.js';
import type { AnyInput, Input, Item, LastArg, ListPath, Path } from '../../client/kernel/http/api-client.js';

/** How often live data is polled while someone is using the tab. A hidden tab polls nothing. */
export const LIVE_MS = 2000;
const DEFAULT_POLL_MS = 10_000;

export const ME = ['session'];

function onError(error: Error): void {
  if (error instanceof ApiError && error.status === 401) queries.setQueryData(ME, null);
}

export const queries: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  defaultOptions: {
    // The server may be on localhost, so requests are sent even when the browser thinks it is offline.
    queries: { networkMode: 'always', retry: false },
    mutations: { networkMode: 'always' },
  },
});

// A query keeps its long interval until its next fetch.
onReturn(() => void queries.refetchQueries({ type: 'active', stale: true }, { cancelRefetch: false }));

/** Clears cached data when another user signs in. */
export function clearCache(): void {
  queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== ME[0] });
}

/** Whether the page shows data whose last refresh failed on the server. */
export function useIsOutOfDate(): boolean {
  const cache = queries.getQueryCache();
  return useSyncExternalStore(
    (notify) => cache.subscribe(notifyManager.batchCalls(notify)),
    () =>
      cache
        .findAll({ type: 'active' })
        .some(({ state: { data, error } }) => data !== undefined && error instanceof ApiError && error.status >= 500),
  );
}

interface Polling {
  /** Milliseconds between refetches, or false for data that never changes. */
  every?: number | false;
  enabled?: boolean;
}

/** Lengthens a short interval in a tab that was left open, because each request costs the database several queries. */
export function paced(every: number | false): number | false {
  return every === false || isAttended() ? every : Math.max(every, DEFAULT_POLL_MS);
}

/** Retries soon while the server is down, and stops polling after a 4xx. */
function intervalAfter(error: Error | null, every: number | false = DEFAULT_POLL_MS): number | false {
  if (!(error instanceof ApiError)) return paced(every);
  return isUnavailable(error) ? LIVE_MS : error.status < 500 ? false : paced(every);
}

export function useApi<P extends Path<'get'>>(path: P, ...args: LastArg<Input<'get', P> & Polling>) {
  const { params, query, every, enabled }: AnyInput & Polling = args[0] ?? {};
  return useQuery({
    queryKey: [path, params, query],
    queryFn: () => api.get(path, ...(args as LastArg<Input<'get', P>>)),
    refetchInterval: ({ state }) => intervalAfter(state.error, every),
    enabled,
  });
}

/** The items of a list's pages that are loaded so far. `More` loads the next page. */
export function usePages<P extends ListPath>(path: P, ...args: LastArg<Input<'get', P> & Polling>) {
  const { params, query, every, enabled }: AnyInput & Polling = args[0] ?? {};
  return useInfiniteQuery({
    queryKey: [path, params, query, 'pages'],
    queryFn: ({ pageParam }): Promise<Page<Item<P>>> =>
      api.page(path, { cursor: pageParam }, ...(args as LastArg<Input<'get', P>>)),
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => pages.flatMap(({ items }) => items),
    refetchInterval: ({ state }) => intervalAfter(state.error, every),
    enabled,
  });
}

/** Reads a path again now, whatever query it was read with. */
export function refetch<P extends Path<'get'>>(path: P, params?: Input<'get', P>['params']): void {
  void queries.invalidateQueries({ queryKey: [path, params] }, { cancelRefetch: false });
}

/** A mutation. All queries are refetched afterwards, even after an error, which may mean that the page was stale. */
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
