/** One round of a loop that keeps trying. It may throw, or `note` a failure and go on. */
export type Round = (note: (error: unknown) => undefined) => Promise<void>;

/** Returns a function that runs one round. It warns on the first failed round, then not until one has succeeded. */
export function warningOnce(warn: (err: unknown) => void) {
  let wasFailing = false;
  return async (round: Round): Promise<void> => {
    const failures: unknown[] = [];
    const note = (error: unknown) => void failures.push(error);
    await round(note).catch(note);
    if (failures.length > 0 && !wasFailing) warn(failures[0]);
    wasFailing = failures.length > 0;
  };
}
