// What a sweep sends through Temporal. Workflows import this file, so it imports only types.
import type { z } from 'zod';
import type { Tick } from './schedules.js';
import type { sweepCountsSchema } from './settings.js';

export interface SweepInput {
  agent: string;
  /** Only this user, due or not. */
  user?: string;
  /** Only users with a wake-up pending, such as after a new event. */
  wakes?: true;
  /** Only users who are due, although the Schedule did not start this sweep. */
  due?: true;
  /** When the Schedule that started this sweep could have fired, which a deploy may have changed since. */
  ticks?: Tick[];
}

/** The number of users with each outcome in a sweep. */
export type SweepCounts = z.infer<typeof sweepCountsSchema>;

export interface SweepResult extends SweepCounts {
  /** Why it did nothing, if it was for a time in the past. */
  note?: string;
}

export interface StartedPass {
  id: string;
  consoleUrl?: string;
}

export const NO_USERS: SweepCounts = { started: 0, queued: 0, slow: 0, busy: 0, barred: 0, failed: 0, idle: 0 };
