/** Up to `size` neighbouring items, from a random place. It wraps around, so each item is as likely as any other. */
export function sampleOf<T>(items: T[], size: number): T[] {
  return sliceAround(items, Math.floor(Math.random() * items.length), size);
}

/** Up to `size` items from the index `from`, going on at the first item after the last. */
export function sliceAround<T>(items: T[], from: number, size: number): T[] {
  return [...items.slice(from), ...items.slice(0, from)].slice(0, size);
}
