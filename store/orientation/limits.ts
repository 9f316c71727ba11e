// How many revisions a person or a job may stage. Call these under the author's lock.
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { ORIENTATION_LIMITS, type OrientationScope } from '../../core/orientation/orientation.js';
import { textColumn, type Sql } from '../kernel/base/database.js';
import type { JobRef } from './access.js';
import { lock } from './lock.js';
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
export async function makeRoomForJob(sql: Sql, job: JobRef, scope: OrientationScope): Promise<void> {
  const own = await sql`select from longwatch.orientations where author_job = ${job.id}`;
  if (own.length >= revisionsPerJob) throw refusal(`a job may stage ${revisionsPerJob} revisions`);
  if (scope.kind === 'agent') await requireRoomForOffer(sql, job.userId, scope);
  if (scope.kind === 'user') await makeRoomForDraft(sql, job.userId);
}

async function requireRoomForOffer(sql: Sql, user: string, scope: OrientationScope): Promise<void> {
  const offers = await sql`
    select from longwatch.orientations o
    where scope_key = ${scopeKey(scope)} and author_user = ${user} and author_job is not null and ${isWaiting(sql)}`;
  if (offers.length >= offersPerUser)
    throw refusal(`${offersPerUser} offers from this user's jobs are still waiting for an admin`);
}

/** At the limit, deletes the oldest draft whose job has ended, because its user may never look at it. */
async function makeRoomForDraft(sql: Sql, user: string): Promise<void> {
  const drafts = await sql<{ id: string; scopeKey: string; isLeftOver: boolean }[]>`
    select id, scope_key, not exists (select from longwatch.jobs where id = o.author_job and ended_at is null) as is_left_over
    from longwatch.orientations o
    where author_user = ${user} and author_job is not null and scope ->> 'kind' = 'user' and ${isWaiting(sql)}
    order by seq`;
  if (drafts.length < stagedPerUser) return;
  const oldest = drafts.find(({ isLeftOver }) => isLeftOver);
  if (!oldest)
    throw refusal(
      `this user's unfinished jobs have staged ${drafts.length} revisions that nobody has adopted or discarded`,
    );
  // The user may be adopting it now, which makes room too.
  await lock(sql, 'scope', oldest.scopeKey);
  await sql`delete from longwatch.orientations o where id = ${oldest.id} and ${isWaiting(sql)}`;
}

function refusal(why: string): LongwatchError {
  return new LongwatchError('limit_reached', `${why}. Go on without staging this text.`);
}
