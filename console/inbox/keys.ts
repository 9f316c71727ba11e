// The keyboard on a page with approvals. Each key is either a shortcut or text, and text never approves.
import { useEffect } from 'react';
import { typing } from './typing.js';

const FIELD = 'textarea, select, input:not([type="checkbox"], [type="radio"])';
const OPEN_NOTE = '[data-form="d"] input:enabled, [data-form="n"] textarea:enabled';
/** Keys that edit text and have a name in place of a character. The last three come from input methods. */
const TEXT_KEYS = new Set(['Backspace', 'Delete', 'Dead', 'Process', 'Unidentified']);

/** Whether `within` has an unsent note, edit, answer or message. */
export function hasDraft(within: ParentNode): boolean {
  return (
    within.querySelector('fieldset:enabled [data-form]') !== null ||
    [...within.querySelectorAll<HTMLTextAreaElement>('textarea:enabled')].some(({ value }) => value !== '')
  );
}

/** The button that A moved the focus to. Only Enter presses it, since "a" and a space begin a sentence. */
let reachedByA: Element | undefined;
let previousKey = '';

function onKeyDown(event: KeyboardEvent, canMove: boolean): void {
  const { key, target, isComposing } = event;
  if (!(target instanceof HTMLElement) || target.closest('dialog')) return;
  const card = target.closest<HTMLElement>('.approval');

  if ((key === 'Tab' || key === 'Escape') && !isComposing) {
    if (key === 'Tab') reachedByA = undefined;
    typing.end();
  } else if (target.matches(FIELD)) {
    typing.recordText();
    if (key === 'Enter' && card) onEnterInField(event, target);
  } else if (key === 'Enter' || key === ' ') {
    onPress(event, target, card);
  } else if ((/^.$/u.test(key) || TEXT_KEYS.has(key)) && !event.metaKey && !(event.ctrlKey && !event.altKey)) {
    onCharacter(event, card, canMove);
  }
  previousKey = key;
}

/** Enter also ends a line of text, so in a form that approves it takes Ctrl or Cmd too. `NumberInput` has its own rule. */
function onEnterInField(event: KeyboardEvent, field: HTMLElement): void {
  const approve = field.closest('form')?.querySelector<HTMLElement>('.primary');
  if (!approve) return;
  const isChord = (event.ctrlKey || event.metaKey) && !event.repeat && !event.isComposing;
  if (isChord || !field.matches('textarea, [type="number"]')) event.preventDefault();
  if (isChord) approve.click();
}

/** Enter or Space, outside a field. */
function onPress(event: KeyboardEvent, target: HTMLElement, card: HTMLElement | null): void {
  const isControl = target.matches(event.key === 'Enter' ? 'button, input, summary, a' : 'button, input, summary');
  if (!isControl) {
    typing.recordText();
    if (typing.areShortcutsOff()) event.preventDefault();
  } else if (card && (event.repeat || typing.areShortcutsOff() || (event.key === ' ' && target === reachedByA))) {
    event.preventDefault();
    if (!event.repeat) typing.turnShortcutsOff();
  } else if (target === reachedByA) {
    typing.end();
  }
}

function onCharacter(event: KeyboardEvent, card: HTMLElement | null, canMove: boolean): void {
  const note = card?.querySelector<HTMLInputElement | HTMLTextAreaElement>(OPEN_NOTE);
  if (note) {
    // The character goes into the open note, unless it is the D that asks for the note.
    if (event.key === 'd' && note.value === '' && note.closest('[data-form="d"]')) event.preventDefault();
    note.focus();
    typing.turnShortcutsOn();
    typing.recordText();
  } else if (!typing.areShortcutsOff() && !event.altKey && runShortcut(event, card, canMove)) {
    event.preventDefault();
  } else {
    typing.turnShortcutsOff();
  }
}

/** Returns false if the key is not a shortcut here and now. */
function runShortcut({ key, repeat }: KeyboardEvent, card: HTMLElement | null, canMove: boolean): boolean {
  const followsText = typing.isRecent();
  if (canMove && (key === 'j' || key === 'k')) {
    const cards = [...document.querySelectorAll<HTMLElement>('.approval')];
    (cards[card ? cards.indexOf(card) + (key === 'j' ? 1 : -1) : 0] ?? card)?.focus();
    if (followsText) typing.recordText();
    return true;
  }

  // One denial may follow another with no pause.
  const isNextDenial = key === 'd' && (previousKey === 'j' || previousKey === 'k');
  if (!card || repeat || !/^[ade]$/.test(key) || (followsText && !isNextDenial)) return false;
  const form = card.querySelector<HTMLElement>(`fieldset:enabled [data-form="${key}"]`);
  const button = card.querySelector<HTMLElement>(`[data-key="${key}"]:enabled`);
  if (form) {
    form.focus();
  } else if (!button || hasDraft(document)) {
    return false;
  } else if (key === 'a') {
    button.focus();
    reachedByA = button;
  } else if (button.ariaDisabled === 'true') {
    return false;
  } else {
    button.click();
  }
  // The key may still turn out to be the first letter of a word.
  typing.recordText();
  return true;
}

function onPaste({ target }: ClipboardEvent): void {
  if (target instanceof Element && !target.matches(FIELD)) typing.turnShortcutsOff();
}

/** A, D and E act on the card that has the focus. With `canMove`, J and K move between cards. */
export function useApprovalKeys(canMove: boolean): void {
  useEffect(() => {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    typing.end();
    addEventListener('keydown', (event) => onKeyDown(event, canMove), options);
    addEventListener('paste', onPaste, options);
    addEventListener('pointerdown', typing.turnShortcutsOn, options);
    return () => listening.abort();
  }, [canMove]);
}
