// What the doctor knows of each fault: how to look for it, and how to mend it.
import type postgres from 'postgres';
import { z } from 'zod';
import type { Duration } from '../../core/kernel/base/durations.js';
import type { Visit } from './connection.js';
import type { FaultName, Settings } from './options.js';

export const vitalsSchema = z.object({
  waitingForLocks: z.int(),
  idleInTransaction: z.int(),
  activeOverASecond: z.int(),
  connectionShare: z.number(),
  inactiveSlots: z.int(),
  tablesWithDeadRows: z.int(),
  tablesMostlyScanned: z.int(),
});
export type Vitals = z.infer<typeof vitalsSchema>;

export const findingSchema = z.object({
  key: z.string().describe('The same for as long as it is the same trouble'),
  text: z.string(),
  targets: z.array(z.record(z.string(), z.unknown())).describe('What a remedy would act on'),
  advice: z.string().optional().describe('What to do, where no remedy is offered'),
});
export type Finding = z.infer<typeof findingSchema>;

export interface Sighting {
  /** The worst first. */
  found: Finding[];
  /** What may yet become a finding. Default the findings. */
  suspects?: number;
  /** Why there may be more than was found. */
  unchecked?: string | undefined;
}

/** A read-only transaction. */
export interface Examination extends Pick<Visit, 'excerpt'> {
  sql: postgres.ISql;
  settings: Settings;
}

export const attemptSchema = z.object({ result: z.enum(['done', 'gone', 'changed', 'failed']), text: z.string() });
export type Attempt = z.infer<typeof attemptSchema>;

export interface Remedy<Target = unknown> {
  name: string;
  /** What it does, and what that costs. It heads the preview. */
  description: string;
  target: z.ZodType<Target>;
  risk: number;
  timeout?: Duration;
  /** A line for each target, as it is now. */
  describe(targets: Target[], examination: Examination): Promise<string[]>;
  /** Does nothing unless the target is still the same one, so it is safe to repeat. */
  apply(target: Target, visit: Visit, settings: Settings): Promise<Attempt>;
  /** Waits a little, for an effect that is not immediate. */
  settle?(targets: Target[], visit: Visit): Promise<void>;
  /** What to try if something that it treated is still found. */
  ifItFails?: string;
}

export interface Fault {
  name: FaultName;
  /** Names its facts and its checks. */
  topic: string;
  title: string;
  description: string;
  prior: number;
  /** What in the first look points to it, and how often that is seen without it. */
  sign: { name: string; vital: keyof Vitals; from: number; otherwise: number };
  /** It may pass by itself, so it is confirmed only by a second look. */
  mayPass?: boolean;
  /** Clients may bring it straight back, so its remedy is judged only after a wait. */
  mayReturn?: boolean;
  /** Its session may also be the root of a pile-up. */
  mayBlock?: boolean;
  examine(this: void, examination: Examination): Promise<Sighting>;
  remedy?: Remedy;
}
