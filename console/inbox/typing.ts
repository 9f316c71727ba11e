// Tracks whether the user is typing text. Shortcuts are plain letters, so only the preceding keys tell them from words.
import { useSyncExternalStore } from 'react';

/** A key that follows text within this time may be more of that text. */
const PAUSE_MS = 1000;

let lastTextAt = 0;
let areShortcutsOff = false;
const listeners = new Set<() => void>();

function setShortcutsOff(value: boolean): void {
  areShortcutsOff = value;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const typing = {
  areShortcutsOff: () => areShortcutsOff,
  isRecent: () => Date.now() - lastTextAt < PAUSE_MS,

  /** Records a key that was, or may have been, text. */
  recordText(): void {
    lastTextAt = Date.now();
  },

  /** For text typed outside a field. Moves the focus off the card's controls, so that more text cannot press them. */
  turnShortcutsOff(): void {
    typing.recordText();
    setShortcutsOff(true);
    document.activeElement?.closest<HTMLElement>('.approval')?.focus({ preventScroll: true });
  },

  turnShortcutsOn: () => setShortcutsOff(false),

  /** Call this after an action that ends typing, such as Tab or Escape. */
  end(): void {
    lastTextAt = 0;
    setShortcutsOff(false);
  },
};

export function useAreShortcutsOff(): boolean {
  return useSyncExternalStore(subscribe, typing.areShortcutsOff);
}
