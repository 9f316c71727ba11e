const UNATTENDED_AFTER_MS = 60_000;

let lastUsedAt = Date.now();
const returnListeners: (() => void)[] = [];
for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'visibilitychange'])
  addEventListener(type, noteUse, { capture: true, passive: true });

function noteUse(): void {
  const isReturn = !isAttended() && !document.hidden;
  lastUsedAt = Date.now();
  if (isReturn) for (const listener of returnListeners) listener();
}

/** Calls `listener` whenever someone comes back to this tab after it was unattended. */
export function onReturn(listener: () => void): void {
  returnListeners.push(listener);
}

/** Whether someone has used this tab in the last minute. */
export function isAttended(): boolean {
  return Date.now() - lastUsedAt < UNATTENDED_AFTER_MS;
}
