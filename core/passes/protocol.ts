// What a sweep sends through Temporal. Workflows import this file, so it imports only types.
import type { z } from 'zod';
import type { Tick } from './schedules.js';
import type { sweepCountsSchema } from './settings.js';

export interface SweepInput {
  agent: string;
  /** Only this user, due or not. */
  user?: string;
  /** Only those who want a look between ticks. */
  wakes?: true;
  /** Only those who are due, though this is no tick. */
  due?: true;
  /** When the Schedule that started this sweep was to fire, which a deploy may have changed since. */
  ticks?: Tick[];
}

/** What a sweep did, in users. */
export type SweepCounts = z.infer<typeof sweepCountsSchema>;

export const NO_USERS: SweepCounts = { started: 0, queued: 0, slow: 0, busy: 0, barred: 0, failed: 0, idle: 0 };
