import { counted } from '../../../core/kernel/base/text.js';
import type { CheckContext, Fault } from '../fault.js';
import { describeSession, isHidden, keyOf, readSessions, stamp, type Session } from '../sessions.js';
import { signalling } from '../signals.js';
import { formatDuration, withLimit } from '../format.js';

/** What `pg_blocking_pids` gives for a prepared transaction, which has no session. */
const PREPARED = 0;

interface Wait {
  pid: number;
  ms: number;
  blockers: number[];
  isAdvisory: boolean;
  since: string | null;
}

const remedy = signalling({
  name: 'end_blocker',
  description: 'Ends the session at the root of each lock pile-up. Its transaction is rolled back.',
  risk: 0.6,
  send: 'pg_terminate_backend',
  since: 'xactStart',
  byHand: 'Ask whoever runs the blocking session to finish its transaction, or have that session ended.',
  afterwards:
    'Tell whoever ran the blocking session that its unsaved changes were undone, and ask why it held the lock so long.',
  // Some session still waits behind it, other than in a leader election (see `isElection`).
  stillHolds: (sql) => sql`exists (
    with recursive behind (pid, counts) as (
      select a.pid, false
      union
      select l.pid, l.locktype <> 'advisory' or l.waitstart >= a.xact_start
      from behind, pg_locks l where not l.granted and behind.pid = any (pg_blocking_pids(l.pid))
    ) select from behind where counts)`,
});

export const lockPileup: Fault = {
  name: 'lock_pileup',
  topic: 'locks',
  title: 'lock pile-up',
  description: 'Sessions are piled up behind a lock',
  prior: 0.1,
  sign: { name: 'sessions_wait_for_locks', vital: 'waitingForLocks', from: 1, otherwise: 0.1 },
  mayClear: true,
  mayReturn: true,
  remedy,

  async examine(context) {
    const { sql, settings } = context;
    const waits = await sql<Wait[]>`
      select pid, to_json(pg_blocking_pids(pid)) as blockers, locktype = 'advisory' as is_advisory,
        ${stamp(sql, 'waitstart')} as since,
        coalesce(extract(epoch from clock_timestamp() - waitstart) * 1000, 0)::float8 as ms
      from pg_locks a where not granted and pid is not null`;
    // Every transaction holds such a lock, which shows even where its session is hidden.
    const open = await sql<{ pid: number }[]>`select pid from pg_locks where locktype = 'virtualxid' and granted`;
    const inTransaction = new Set(open.map(({ pid }) => pid));
    const sessions = new Map((await readSessions(context)).map((session) => [session.pid, session]));
    // A concurrent index build waits for older transactions by design, and that wait blocks nobody.
    const stuck = waits.filter(({ pid }) => !sessions.get(pid)?.isMaintenance);
    const { lockWait, lockWaiters } = settings.thresholds;
    const queues = [...byRoot(stuck, waits)].filter(
      ([root, behind]) => !isElection(sessions.get(root), inTransaction.has(root), behind),
    );
    const found = queues
      .filter(([, behind]) => behind.length >= lockWaiters && longest(behind) >= lockWait)
      .sort(([, a], [, b]) => b.length - a.length)
      .flatMap(([root, behind]) => finding(root, sessions.get(root), behind, context) ?? []);
    const waiting = [...new Set(queues.flatMap(([, behind]) => behind))];
    const normal = waiting.length > 0 ? describeWaits(waiting, context) : 'no session was stuck behind a lock';
    return { found, normal, suspects: waiting.length };
  },
};

const longest = (waits: Wait[]) => Math.max(...waits.map(({ ms }) => ms));

function describeWaits(waits: Wait[], { settings: { thresholds } }: CheckContext): string {
  const limit = `${counted(thresholds.lockWaiters, 'session')} for ${formatDuration(thresholds.lockWait)}`;
  return withLimit(`${counted(waits.length, 'session')} waiting for up to ${formatDuration(longest(waits))}`, limit);
}

/**
 * Detects leader election, where a standby waits for the leader's session-level advisory lock. Postgres does not show a
 * lock's level. It must be session-level if its holder is in no transaction, or in one that began after the wait.
 */
function isElection(root: Session | undefined, isInTransaction: boolean, behind: Wait[]): boolean {
  if (!root) return false;
  const isEarlier = (since: string | null) => since !== null && root.xactStart !== null && since < root.xactStart;
  return behind.every(({ isAdvisory, since }) => isAdvisory && (!isInTransaction || isEarlier(since)));
}

/** A root blocks others and waits for nobody. A cycle has none: Postgres breaks deadlocks itself. */
function byRoot(stuck: Wait[], waits: Wait[]): Map<number, Wait[]> {
  const blockers = new Map(waits.map((wait) => [wait.pid, wait.blockers]));
  const roots = new Map<number, Wait[]>();
  for (const wait of stuck) {
    const ahead = new Set(wait.blockers);
    for (const pid of ahead) {
      const further = blockers.get(pid);
      if (further) for (const next of further) ahead.add(next);
      else roots.set(pid, [...(roots.get(pid) ?? []), wait]);
    }
  }
  return roots;
}

function finding(pid: number, root: Session | undefined, behind: Wait[], context: CheckContext) {
  const waiting = describeWaits(behind, context);
  if (pid === PREPARED) {
    const advice =
      "Have the database's administrator finish that transaction: find it in pg_prepared_xacts, then COMMIT PREPARED or ROLLBACK PREPARED.";
    const where = 'behind a prepared transaction';
    return { key: 'prepared transaction', where, text: `${waiting} ${where}`, targets: [], advice };
  }
  if (!root) return undefined;
  const seen = {
    key: keyOf(root),
    where: `behind session ${pid}`,
    text: `${waiting} behind ${describeSession(root, context)}`,
    targets: [],
  };
  if (root.isMaintenance)
    return {
      ...seen,
      advice: 'Wait for that session to finish, or have it ended: it is maintenance, which the doctor leaves alone.',
    };
  if (isHidden(root))
    return {
      ...seen,
      advice:
        "Have the database's administrator look at that session: the doctor cannot see into it, so does not offer to end it.",
    };
  return { ...seen, targets: [remedy.targetOf(root)] };
}
