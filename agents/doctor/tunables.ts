// What people can tune while the doctor runs. Each is an option too, which gives the setting's default.
import { z } from 'zod';
import { duration, toMs, type Duration } from '../../core/kernel/base/durations.js';

const UNITS = 'ms|msecs?|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?|y|yrs?|years?';
/** A refinement is not published, so the pattern is what the API checks while no worker runs. */
const span = (min = '1ms', max = '365d') => duration(min, max).meta({ pattern: `^([0-9]*[.])?[0-9]+ *(${UNITS})$` });
const time = (usual: Duration, min?: Duration, max?: Duration) => span(min, max).default(usual);
const count = (usual: number) => z.int({ error: 'must be a whole number from 1' }).min(1).default(usual);
const share = (usual: number) => z.number({ error: 'must be above 0 and at most 1' }).gt(0).max(1).default(usual);

export const THRESHOLDS = {
  lockWait: time('5s').describe('A session that has waited this long for a lock counts as blocked'),
  lockWaiters: count(1).describe('This many blocked sessions behind one blocker are a pile-up'),
  idleTransaction: time('5m').describe('A session is reported once it has been idle in a transaction for this long'),
  longTransaction: span()
    .optional()
    .describe('A busy transaction is reported once it is this old. If not set, the limit for an idle one applies'),
  runawayQuery: time('5m').describe('A query is reported once it has run for this long'),
  connectionShare: share(0.9).describe(
    'A server, database or role is reported once this share of its connections is in use',
  ),
  idleConnection: time('5m').describe('How long a connection must have been idle before the doctor offers to close it'),
  slotBytes: count(2 ** 30).describe(
    'An unused replication slot is reported once it holds back this many bytes of WAL',
  ),
  slotIdle: time('1d').describe('A replication slot is reported once it has been unused for this long'),
  deadRows: count(10_000).describe('A bloated table has at least this many dead rows'),
  deadShare: share(0.3).describe('In a bloated table, at least this share of the rows is dead'),
  scans: count(50).describe('A table that lacks an index has had at least this many sequential scans'),
  scanRows: count(10_000).describe('How many rows those scans must read on average'),
  sequenceShare: share(0.9).describe('A sequence is reported once it has used this share of its values'),
  replicationLag: time('1m').describe('A standby, or the archive, is reported once it is this far behind'),
  snapshotAge: count(10_000_000).describe(
    'A snapshot is reported once this many transactions have begun since it was taken',
  ),
};

export const OTHER_TUNABLES = {
  maintenance: z
    .array(z.string().min(1))
    .default([])
    .describe('Sessions with these application names count as maintenance, and replicas with them may lag'),
  timeout: time('5s', '100ms', '1m').describe('How long connecting may take, and each statement other than a vacuum'),
  remindAfter: time('24h', '1s').describe(
    'How long until a finding is repeated, or a refused remedy is asked for again',
  ),
};

const tunablesSchema = z.object({ ...THRESHOLDS, ...OTHER_TUNABLES });
type Tunables = z.output<typeof tunablesSchema>;

/** The doctor's settings, with these defaults. */
export function declareSettings(defaults: Tunables) {
  const fields = Object.entries(tunablesSchema.shape).map(([name, field]) => {
    const usual = defaults[name as keyof Tunables];
    const checked: z.ZodType = field.unwrap();
    return [name, usual === undefined ? field : checked.default(usual).describe(field.description ?? '')];
  });
  return z.object(Object.fromEntries(fields) as typeof tunablesSchema.shape);
}

export type Tuning = ReturnType<typeof tuningOf>;

/** Groups the thresholds, and turns every duration into milliseconds. */
export function tuningOf({ maintenance, timeout, remindAfter, ...thresholds }: Tunables) {
  const { lockWait, idleTransaction, longTransaction, runawayQuery, idleConnection, slotIdle, replicationLag } =
    thresholds;
  return {
    maintenance,
    timeout: toMs(timeout),
    remindAfter: toMs(remindAfter),
    thresholds: {
      ...thresholds,
      lockWait: toMs(lockWait),
      idleTransaction: toMs(idleTransaction),
      longTransaction: longTransaction === undefined ? undefined : toMs(longTransaction),
      runawayQuery: toMs(runawayQuery),
      idleConnection: toMs(idleConnection),
      slotIdle: toMs(slotIdle),
      replicationLag: toMs(replicationLag),
    },
  };
}
