import { useSyncExternalStore } from 'react';

let isOffline = false;
const listeners = new Set<() => void>();

export function setOffline(offline: boolean): void {
  if (offline === isOffline) return;
  isOffline = offline;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether the last read found the server down. The page may then be out of date. */
export function useIsOffline(): boolean {
  return useSyncExternalStore(subscribe, () => isOffline);
}
