// Tracks whether the person is typing text. A shortcut is a plain letter, so only what came before tells it from a word.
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

  /** For text that has no field to go to. Takes the focus off a card's controls, so that the rest cannot operate them. */
  turnShortcutsOff(): void {
    typing.recordText();
    setShortcutsOff(true);
    document.activeElement?.closest<HTMLElement>('.approval')?.focus({ preventScroll: true });
  },

  turnShortcutsOn: () => setShortcutsOff(false),

  /** For an action that shows that the text has ended. */
  end(): void {
    lastTextAt = 0;
    setShortcutsOff(false);
  },
};

export function useAreShortcutsOff(): boolean {
  return useSyncExternalStore(subscribe, typing.areShortcutsOff);
}
