/** One round of a loop that keeps trying. It may throw, or `note` a failure and go on. */
export type Round = (note: (error: unknown) => undefined) => Promise<void>;

/** Gives a way to run rounds, which warns when they begin to fail and not again until one has gone well. */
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
