// What differs between the two configs that the run deploys. longwatch.config.ts builds either one.

export type ConfigVersion = 1 | 2;

/** The agents that only config 2 has. */
export const ADDED_AGENTS = ['new_clerk', 'new_diary'];
/** The tool that only config 2 has. */
export const ADDED_TOOL = 'refund';
/** The tool whose schema differs. */
export const CHANGED_TOOL = 'mail';
