// Decides how to run a function of the user's that may be what crashes workers. A crash cuts off everything on a worker,
// so a lost try proves nothing. Only a try that was lost while it ran alone does.
import { backoffMs } from '../base/backoff.js';
import { toMs } from '../base/durations.js';

/** `apart` runs beside no suspect of another function. `alone` runs beside no other function at all. */
export type Isolation = 'none' | 'apart' | 'alone';

/** What is known of a function, for one job, call or user, or as a whole. */
export interface Suspicion {
  openTry: Isolation | null;
  /** For the function as a whole: lost tries that were not alone, since it last returned. */
  losses: number;
  /** Tries that were lost while they ran alone, since it last returned. */
  crashes: number;
  /** Set only while that time is in the future. */
  blockedUntil: Date | null;
}

export interface Suspicions {
  own: Suspicion;
  whole: Suspicion;
}

export const NO_SUSPICION: Suspicion = { openTry: null, losses: 0, crashes: 0, blockedUntil: null };

/** One lost worker is ordinary, so the try after it is not isolated. */
export const SUSPECT_AFTER_LOSSES = 2;
/** One bad input must not block a function for everyone. */
const BLOCK_ALL_AFTER_CRASHES = 3;
const BLOCK = { firstMs: toMs('15m'), factor: 4, maxMs: toMs('24h') };

export function isolationOf(lost: number, { own, whole }: Suspicions): Isolation {
  if (own.openTry || own.crashes > 0 || whole.crashes > 0 || whole.losses >= SUSPECT_AFTER_LOSSES) return 'alone';
  return lost >= SUSPECT_AFTER_LOSSES ? 'apart' : 'none';
}

/** Counts a crash. `whole` is missing if it says nothing new: the function works, except for this known bad input. */
export function afterCrash({ own, whole }: Suspicions): Record<'own', Block> & Partial<Record<'whole', Block>> {
  const blocked = { own: { crashes: own.crashes + 1, blockMs: backoffMs(BLOCK, own.crashes + 1) } };
  if (own.crashes > 0 && whole.crashes === 0) return blocked;
  return { ...blocked, whole: blockAfter(whole.crashes + 1) };
}

/** For how long a function is blocked for everyone. */
export function blockAfter(crashes: number): Block {
  const excess = crashes - BLOCK_ALL_AFTER_CRASHES;
  return { crashes, blockMs: excess < 0 ? 0 : backoffMs(BLOCK, excess + 1) };
}

export interface Block {
  crashes: number;
  blockMs: number;
}

/** Says why the function may not run now, or returns undefined if it may. */
export function findBlock(path: string, { own, whole }: Suspicions): string | undefined {
  const until = whole.blockedUntil ?? own.blockedUntil;
  if (!until) return undefined;
  const forWhom = whole.blockedUntil ? 'for anyone' : 'for this job, call or user';
  return `${path} crashed or blocked a worker, and is not called ${forWhom} until the next deploy or ${until.toISOString()}`;
}
