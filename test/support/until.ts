import { setTimeout as sleep } from 'node:timers/promises';

/** Waits until `look` gives something truthy, and returns that. */
export async function until<T>(look: () => T | Promise<T>, limitMs = 45_000): Promise<NonNullable<Exclude<T, false>>> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(20)) {
    const found = await look();
    if (found) return found as NonNullable<Exclude<T, false>>;
  }
  throw new Error(`never came true: ${look.toString()}`);
}

/** A promise that the test opens by hand, to hold a tool or a model at a known point. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
