import { NO_SUSPICION } from '../../../core/kernel/user-code/suspects.js';
import type { Block, Isolation, Suspicion, Suspicions } from '../../../core/kernel/user-code/suspects.js';
import { textColumn, type Sql } from '../base/database.js';

/** The subject of the row about a function as a whole. */
export const WHOLE = '';
/** The subject of the row that counts a function's uncaught exceptions. A try that returns does not delete it. */
export const UNCAUGHT = 'uncaught';

export interface SuspectKey {
  taskQueue: string;
  code: string;
  subject: string;
}

export async function readSuspicions(sql: Sql, { taskQueue, code, subject }: SuspectKey): Promise<Suspicions> {
  const rows = await sql<(Suspicion & { subject: string })[]>`
    select subject, open_try, losses, crashes, case when blocked_until > now() then blocked_until end as blocked_until
    from longwatch.suspects where task_queue = ${taskQueue} and code = ${code} and subject in (${subject}, ${WHOLE})`;
  const about = (wanted: string) => rows.find((row) => row.subject === wanted) ?? NO_SUSPICION;
  return { own: about(subject), whole: about(WHOLE) };
}

/** Whether a try of the function that began apart, in the last hour but over `ageSeconds` ago, has not ended. */
export async function hasOldTryApart(sql: Sql, { taskQueue, code }: SuspectKey, ageSeconds: number): Promise<boolean> {
  const rows = await sql`
    select from longwatch.suspects where task_queue = ${taskQueue} and code = ${code} and open_try = 'apart'
      and updated_at between now() - interval '1 hour' and now() - make_interval(secs => ${ageSeconds}) limit 1`;
  return rows.length > 0;
}

/** Each row's code and subject, joined. */
export function listSuspects(sql: Sql, taskQueue: string): Promise<string[]> {
  return textColumn(sql`select code || subject as id from longwatch.suspects where task_queue = ${taskQueue}`);
}

export async function openIsolatedTry(sql: Sql, key: SuspectKey, isolation: Isolation): Promise<void> {
  await sql`
    insert into longwatch.suspects (task_queue, code, subject, open_try)
    values (${key.taskQueue}, ${key.code}, ${key.subject}, ${isolation})
    on conflict (task_queue, code, subject) do update set open_try = excluded.open_try, updated_at = now()`;
}

export async function clearSuspicion(sql: Sql, { taskQueue, code }: SuspectKey, subjects: string[]): Promise<void> {
  await sql`
    delete from longwatch.suspects where task_queue = ${taskQueue} and code = ${code} and subject = any(${subjects}::text[])`;
}

/** Adds to the function's losses. One crash can cut off many calls, so losses within `sameCrashMs` count once. */
export async function countLosses(sql: Sql, key: SuspectKey, losses: number, sameCrashMs: number): Promise<void> {
  await sql`
    insert into longwatch.suspects as s (task_queue, code, subject, losses)
    values (${key.taskQueue}, ${key.code}, ${WHOLE}, ${losses})
    on conflict (task_queue, code, subject) do update set losses = s.losses + excluded.losses, updated_at = now()
    where s.updated_at <= now() - make_interval(secs => ${sameCrashMs / 1000})`;
}

/**
 * Counts an uncaught exception from the function, and returns how many there have been with under an hour between them.
 * Time for which the function was blocked does not count, so that the block of one that is not fixed keeps growing.
 * Returns undefined for one that follows another within five seconds, because one cause can stop several workers.
 */
export async function countUncaught(sql: Sql, { taskQueue, code }: SuspectKey): Promise<number | undefined> {
  const [row] = await sql<{ crashes: number }[]>`
    insert into longwatch.suspects as s (task_queue, code, subject, crashes) values (${taskQueue}, ${code}, ${UNCAUGHT}, 1)
    on conflict (task_queue, code, subject) do update set updated_at = now(),
      crashes = case when greatest(s.updated_at, s.blocked_until) > now() - interval '1 hour' then s.crashes + 1 else 1 end
    where s.updated_at <= now() - interval '5 seconds' returning crashes`;
  return row?.crashes;
}

/** Serialises the counting of one function's crashes, until the commit. */
export async function lockSuspect(sql: Sql, { code }: SuspectKey): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtext('longwatch suspects'), hashtext(${code}))`;
}

export async function recordCrash(sql: Sql, key: SuspectKey, { crashes, blockMs }: Block): Promise<void> {
  await sql`
    insert into longwatch.suspects (task_queue, code, subject, crashes, blocked_until)
    values (${key.taskQueue}, ${key.code}, ${key.subject}, ${crashes},
      case when ${blockMs > 0} then now() + make_interval(secs => ${blockMs / 1000}) end)
    on conflict (task_queue, code, subject) do update
      set open_try = null, crashes = excluded.crashes, blocked_until = excluded.blocked_until, updated_at = now()`;
}

/** The functions keep their crashes, so the next try of each runs alone. */
export async function unblockSuspects(sql: Sql, taskQueue: string): Promise<void> {
  await sql`update longwatch.suspects set blocked_until = null where task_queue = ${taskQueue} and blocked_until > now()`;
}

export async function deleteOldSuspects(sql: Sql): Promise<void> {
  await sql`delete from longwatch.suspects where updated_at < now() - interval '7 days'`;
}
