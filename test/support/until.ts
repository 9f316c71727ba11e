import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `look` gives something truthy, and returns that. */
export async function until<T>(look: () => T | Promise<T>, limitMs = 45_000): Promise<NonNullable<Exclude<T, false>>> {
  for (const began = Date.now(); Date.now() < began + limitMs;) {
    const found = await look();
    if (found) return found as NonNullable<Exclude<T, false>>;
    // A long wait looks less often, since looking takes the processor from what is awaited.
    await sleep(Math.min(20 + (Date.now() - began) / 10, 200));
  }
  throw new Error(`never came true: ${look.toString()}`);
}

/** A promise that the test opens by hand, to hold a tool or a model at a known point. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
