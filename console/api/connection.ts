import { useSyncExternalStore } from 'react';

let isAway = false;
const listeners = new Set<() => void>();

export function reportAway(away: boolean): void {
  if (away === isAway) return;
  isAway = away;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether the last read found the server away. What is on the screen may then be out of date. */
export function useIsAway(): boolean {
  return useSyncExternalStore(subscribe, () => isAway);
}
