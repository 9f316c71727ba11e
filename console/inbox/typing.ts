// Tracks whether the user is typing text. Shortcuts are plain letters, so only the preceding keys tell them from words.
import { createFlag } from '../ui/flag.js';

/** A key that follows text within this time may be more of that text. */
const PAUSE_MS = 1000;

let lastTextAt = 0;
const shortcutsOff = createFlag();

export const typing = {
  areShortcutsOff: shortcutsOff.get,
  isRecent: () => Date.now() - lastTextAt < PAUSE_MS,

  /** Records a key that was, or may have been, text. */
  recordText(): void {
    lastTextAt = Date.now();
  },

  /** For text typed outside a field. Moves the focus off the card's controls, so that more text cannot press them. */
  turnShortcutsOff(): void {
    typing.recordText();
    shortcutsOff.set(true);
    document.activeElement?.closest<HTMLElement>('.approval')?.focus({ preventScroll: true });
  },

  turnShortcutsOn: () => shortcutsOff.set(false),

  /** Call this after an action that ends typing, such as Tab or Escape. */
  end(): void {
    lastTextAt = 0;
    shortcutsOff.set(false);
  },
};

export const useAreShortcutsOff = shortcutsOff.useValue;
