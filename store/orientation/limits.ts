// How many revisions a person or a job may stage. Call these under the author's lock.
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { ORIENTATION_LIMITS, type OrientationScope } from '../../core/orientation/orientation.js';
import { textColumn, type Sql } from '../kernel/base/database.js';
import type { JobRef } from './access.js';
import { scopeKey } from './revisions.js';

const { stagedPerUser, revisionsPerJob, offersPerUser } = ORIENTATION_LIMITS;

function isWaiting(sql: Sql) {
  return sql`not exists (select from longwatch.orientation_adoptions where revision_id = o.id)`;
}

export async function requireRoomForPerson(sql: Sql, user: string): Promise<void> {
  const staged = await textColumn(sql`
    select id from longwatch.orientations o where author_user = ${user} and author_job is null and ${isWaiting(sql)}
    order by seq`);
  if (staged.length < stagedPerUser) return;
  const remedy = `Adopt one, or drop the oldest with \`longwatch orientation discard ${staged[0]}\`.`;
  throw new LongwatchError('limit_reached', `${staged.length} revisions are staged and not adopted. ${remedy}`);
}

/**
 * What a user's jobs stage is counted apart from what the user does, so that they cannot use up the user's limit. What a
 * job stages for itself counts only against that job, because nobody would clear it away once the job has ended.
 */
export async function requireRoomForJob(sql: Sql, job: JobRef, scope: OrientationScope): Promise<void> {
  const refuse = (why: string) => new LongwatchError('limit_reached', `${why}. Go on without staging this text.`);
  const own = await sql`select from longwatch.orientations where author_job = ${job.id}`;
  if (own.length >= revisionsPerJob) throw refuse(`a job may stage ${revisionsPerJob} revisions`);
  if (scope.kind === 'job') return;

  const waiting = await textColumn(sql`
    select scope_key from longwatch.orientations o
    where author_user = ${job.userId} and author_job is not null and job_id is null and ${isWaiting(sql)}`);
  if (waiting.length >= stagedPerUser)
    throw refuse(`this user's jobs have staged ${waiting.length} revisions that nobody has adopted or discarded`);
  if (scope.kind === 'agent' && waiting.filter((key) => key === scopeKey(scope)).length >= offersPerUser)
    throw refuse(`${offersPerUser} offers from this user's jobs are still waiting for an admin`);
}
