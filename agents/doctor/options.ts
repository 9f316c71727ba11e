import { z } from 'zod';
import { fields } from '../../core/kernel/agents/config-fields.js';
import { duration, toMs, type Duration } from '../../core/kernel/base/durations.js';
import { name } from '../../core/kernel/base/ids.js';
import type { Playbook } from '../../core/investigations/definitions.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import { isUrl, URL_FORM, type Patient, type Url } from './connection.js';

const FAULT_NAMES = [
  'lock_pileup',
  'idle_transaction',
  'runaway_query',
  'connection_exhaustion',
  'abandoned_slot',
  'dead_row_bloat',
  'missing_index',
] as const;
export type FaultName = (typeof FAULT_NAMES)[number];

const PASSED = [
  'description',
  'schedule',
  'events',
  'scope',
  'passes',
  'group',
  'unattended',
  'maxParks',
  'suppress',
  'limits',
  'review',
  'capabilities',
] as const;

export interface DoctorThresholds {
  /** How long a session may wait for a lock. Default `'5s'`. */
  lockWait?: Duration;
  /** How many sessions behind one blocker make a pile-up. Default 1. */
  lockWaiters?: number;
  /** How long a session may be idle in a transaction. Default `'5m'`. */
  idleTransaction?: Duration;
  /** How long a query may run. Default `'5m'`. */
  runawayQuery?: Duration;
  /** The share of the connections that may be in use. Default 0.9. */
  connectionShare?: number;
  /** How long a connection must have been idle before it is offered for closing. Default `'5m'`. */
  idleConnection?: Duration;
  /** How much WAL an unused slot may hold back. Default 1 GiB. */
  slotBytes?: number;
  /** How long a slot may be unused, on Postgres 17 and later. Default `'1d'`. */
  slotIdle?: Duration;
  /** A table is bloated from this many dead rows (default 10,000), if they are also `deadShare` of it. */
  deadRows?: number;
  /** Default 0.3, which is past the point where autovacuum starts. */
  deadShare?: number;
  /** A table lacks an index from this many sequential scans (default 50), if they average `scanRows`. */
  scans?: number;
  /** Default 10,000. */
  scanRows?: number;
}

export interface PostgresDoctorOptions extends Pick<Playbook, (typeof PASSED)[number]> {
  /** The database to examine. A function is called at each connection. */
  url: Url;
  thresholds?: DoctorThresholds;
  /** Faults that it does not look for. */
  skip?: FaultName[];
  /** Sessions with these `application_name`s count as maintenance, as those of `pg_dump` do. */
  maintenance?: string[];
  /** How long a person has to approve a remedy (default `'24h'`), and the roles that do so in place of the job's user. */
  approval?: { ttl?: Duration; approvers?: string[] };
  /** For connecting, and for each statement other than a vacuum. Default `'5s'`. */
  timeout?: Duration;
  /** With a `schedule` or `events`: when it repeats a finding, and asks again for a refused remedy. Default `'24h'`. */
  remindAfter?: Duration;
}

const millis = (usual: Duration, min = '1ms', max = '365d') => duration(min, max).default(usual).transform(toMs);
const count = (usual: number) => z.int({ error: 'must be a whole number from 1' }).min(1).default(usual);
const share = (usual: number) => z.number({ error: 'must be above 0 and at most 1' }).gt(0).max(1).default(usual);

const optionsSchema = fields(
  {
    // These are checked with the rest of the config.
    ...Object.fromEntries(PASSED.map((field) => [field, z.unknown().optional()])),
    url: z.custom<Url>(
      (url) => typeof url === 'function' || isUrl(url),
      `must be ${URL_FORM}, or a function that gives one`,
    ),
    thresholds: fields(
      {
        lockWait: millis('5s'),
        lockWaiters: count(1),
        idleTransaction: millis('5m'),
        runawayQuery: millis('5m'),
        connectionShare: share(0.9),
        idleConnection: millis('5m'),
        slotBytes: count(2 ** 30),
        slotIdle: millis('1d'),
        deadRows: count(10_000),
        deadShare: share(0.3),
        scans: count(50),
        scanRows: count(10_000),
      },
      'an object of thresholds',
    ).prefault({}),
    skip: z
      .array(z.enum(FAULT_NAMES))
      .refine((names) => new Set(names).size < FAULT_NAMES.length, 'must leave a fault to look for')
      .default([]),
    maintenance: z.array(z.string().min(1)).default([]),
    approval: fields(
      { ttl: duration('1ms', '365d').optional(), approvers: z.array(name).min(1, 'must name a role').optional() },
      '{ ttl, approvers }',
    ).prefault({}),
    timeout: millis('5s', '100ms', '1m'),
    remindAfter: millis('24h', '1s'),
  },
  'an object of options, with a url',
);

/** Every duration is in milliseconds. */
export type Settings = z.output<typeof optionsSchema> & Pick<Patient, 'address'>;

export function readOptions(options: PostgresDoctorOptions) {
  const schema = z.object({ postgresDoctor: optionsSchema });
  const settings = parseOrThrow(schema, { postgresDoctor: options }, 'config_invalid').postgresDoctor;
  const given = PASSED.filter((field) => options[field] !== undefined).map((field) => [field, options[field]]);
  return { settings, passed: Object.fromEntries(given) as Pick<Playbook, (typeof PASSED)[number]> };
}
