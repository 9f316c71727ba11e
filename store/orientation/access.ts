// Who may use an orientation scope, and what they may read in it.
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { ADMIN } from '../../core/kernel/base/ids.js';
import type { GivenScope, OrientationScope, OrientationStamp } from '../../core/orientation/orientation.js';
import { shorten } from '../../core/kernel/base/text.js';
import type { User } from '../../core/kernel/access/users.js';
import { findAgent, requireAgent } from '../kernel/agents/agents.js';
import type { Sql } from '../kernel/base/database.js';
import { findJob, type JobRow } from '../kernel/jobs/jobs.js';
import { getAccount } from '../kernel/access/users.js';

/** A user, or a job acting for its user. A job never has an admin's powers. */
export type OrientationActor = User | { job: JobRef };
export type JobRef = Pick<JobRow, 'id' | 'agent' | 'userId'>;

/**
 * - `owner` reads every revision, and adopts.
 * - `guest`, an admin in another user's scope, reads and adopts only what they wrote themselves.
 * - `served`, a user or a job in a whole agent's scope, reads what they wrote and what was delivered, and adopts nothing.
 */
export type Access = 'owner' | 'guest' | 'served';

export function stampOf(actor: OrientationActor): OrientationStamp {
  return 'job' in actor ? toStamp(actor.job.userId, actor.job.id) : toStamp(actor.id, null);
}

export function toStamp(user: string, jobId: string | null): OrientationStamp {
  return jobId === null ? { user, jobId } : { user, jobId, byAgent: true };
}

export async function findAccess(
  sql: Sql,
  scope: OrientationScope,
  actor: OrientationActor,
): Promise<Access | undefined> {
  if ('job' in actor) {
    const { id, agent, userId } = actor.job;
    if (scope.kind === 'job') return scope.job === id ? 'owner' : undefined;
    if (scope.agent !== agent) return undefined;
    if (scope.kind === 'agent') return 'served';
    return scope.user === userId ? 'owner' : undefined;
  }
  if (scope.kind === 'job') return (await findJob(sql, scope.job))?.userId === actor.id ? 'owner' : undefined;
  if (actor.role !== ADMIN && (await findAgent(sql, scope.agent))?.info.scope === 'instance') return undefined;
  if (scope.kind === 'agent') return actor.role === ADMIN ? 'owner' : 'served';
  if (scope.user === actor.id) return 'owner';
  return actor.role === ADMIN ? 'guest' : undefined;
}

export type ScopeAccess = { scope: OrientationScope; access: Access };

/** Defaults the scope's user to the actor. Throws if the scope does not exist or the actor has no access. */
export async function requireScope(sql: Sql, given: GivenScope, actor: OrientationActor): Promise<ScopeAccess> {
  const scope = given.kind === 'user' ? { ...given, user: given.user ?? stampOf(actor).user } : given;
  const access = await findAccess(sql, scope, actor);
  if (!access) throw refusal(scope, actor);
  if (scope.kind !== 'job') await requireAgent(sql, scope.agent);
  if (scope.kind === 'user' && access === 'guest') await getAccount(sql, scope.user);
  return { scope, access };
}

/** The error does not reveal whether the job or the user exists. */
function refusal(scope: OrientationScope, actor: OrientationActor): LongwatchError {
  if ('job' in actor) {
    const message = 'a job may not reach another job, user or agent. Choose a scope that it belongs to.';
    return new LongwatchError('forbidden', message);
  }
  if (scope.kind === 'job') {
    const message = `you have no job ${shorten(scope.job, 100)}. \`longwatch jobs\` lists yours.`;
    return new LongwatchError('unknown_job', message);
  }
  const message = "only an admin may touch another user's orientation, or that of an agent which is for admins.";
  return new LongwatchError('forbidden', `${message} Choose a scope of your own.`);
}
