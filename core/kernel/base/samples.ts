/** Up to `size` neighbouring items, from a random place. It wraps around, so each item is as likely as any other. */
export function sampleOf<T>(items: T[], size: number): T[] {
  const from = Math.floor(Math.random() * items.length);
  return [...items.slice(from), ...items.slice(0, from)].slice(0, size);
}
