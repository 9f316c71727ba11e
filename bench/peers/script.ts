// The scripted model and the tools that every contender runs. None takes any time, and `write` returns what `read` does.
export const INSTRUCTIONS = 'Read as many pages as you are asked to.';
export const DESCRIPTIONS = { read: 'Read a page', write: 'Write a page' };
export const ANSWER = 'Done.';

export function readPage(page: number): string {
  // Hex of a cheap generator, since a run of one letter would shrink to nothing in Postgres.
  let [text, seed] = [`Page ${page}. `, page];
  while (text.length < 2048) text += (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0).toString(16);
  return text.slice(0, 2048);
}

/** The page to ask for, given the prompt and the last result. A job of n turns reads n pages, and then answers. */
export function nextPage(prompt: string, lastResult: string | undefined): number | undefined {
  const read = Number(/^Page (\d+)/.exec(lastResult ?? '')?.[1] ?? 0);
  return read < Number(prompt) ? read + 1 : undefined;
}
