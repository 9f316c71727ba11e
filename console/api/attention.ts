const UNATTENDED_AFTER_MS = 60_000;

let lastUsedAt = Date.now();
for (const type of ['pointermove', 'pointerdown', 'keydown', 'wheel', 'visibilitychange'])
  addEventListener(type, () => (lastUsedAt = Date.now()), { capture: true, passive: true });

/** Whether someone has used this tab in the last minute. */
export function isAttended(): boolean {
  return Date.now() - lastUsedAt < UNATTENDED_AFTER_MS;
}
