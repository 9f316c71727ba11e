import { useSyncExternalStore } from 'react';

/** A boolean that is set outside React. A component that calls `useValue` re-renders when it changes. */
export function createFlag() {
  let value = false;
  const listeners = new Set<() => void>();
  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }
  return {
    get: () => value,
    useValue: () => useSyncExternalStore(subscribe, () => value),
    set(next: boolean): void {
      value = next;
      for (const listener of listeners) listener();
    },
  };
}
