// What a job may do with orientation through its own tools. It reads only the texts that it is sent, and those that it staged.
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Adoption, Orientation } from '../../core/orientation/orientation.js';
import { offerNotice, scopeOfJob, type Adopting, type Staging } from '../../core/orientation/self-steering.js';
import type { Sql } from '../kernel/base/database.js';
import type { JobRow } from '../kernel/jobs/jobs.js';
import { notifyAdmins } from '../notifications/notifications.js';
import { stampOf, type JobRef } from './access.js';
import { findOrientationHead, findReceipt, requireAdoptable, stageOrientation } from './orientation.js';
import { requireRevision } from './revisions.js';

/** A revision for everyone is an offer, of which the admins are notified. */
export async function stageAsJob(sql: Sql, job: JobRow, staging: Staging): Promise<Orientation> {
  const revision = await stageOrientation(sql, { ...staging, scope: scopeOfJob(staging.scope, job) }, { job });
  if (staging.scope === 'agent') await notifyAdmins(sql, job, offerNotice(job.agent, revision.id));
  return revision;
}

type Staged = Pick<Orientation, 'id' | 'scope' | 'parent'>;

/** The revisions that the job staged, and that have not been adopted or discarded. */
export function listStagedByJob(sql: Sql, job: JobRef): Promise<Staged[]> {
  return sql<Staged[]>`
    select id, scope, parent_id as parent from longwatch.orientations o where author_job = ${job.id}
      and not exists (select from longwatch.orientation_adoptions where revision_id = o.id)
    order by seq`;
}

export interface AdoptionPlan {
  revision: Orientation;
  adoption: Adoption;
}

/** Fills in the defaults of a call's arguments. Throws unless the job itself staged the revision. */
export async function planAdoption(sql: Sql, job: JobRef, args: Adopting, callId: string): Promise<AdoptionPlan> {
  const own = await sql`select from longwatch.orientations where id = ${args.revision} and author_job = ${job.id}`;
  if (own.length === 0) {
    const message = `this job did not stage ${args.revision}, or it has been discarded. Adopt only what this job has staged.`;
    throw new LongwatchError('unknown_orientation', message);
  }
  const { revision } = await requireRevision(sql, args.revision, { job });
  const { expectedParent = revision.parent, operationId = callId } = args;
  return { revision, adoption: { revision: revision.id, expectedParent, operationId } };
}

/** An offer is only the admins' to adopt, and an operation that has a receipt does not act again. */
async function changesNothing(sql: Sql, job: JobRef, { revision, adoption }: AdoptionPlan): Promise<boolean> {
  if (revision.scope.kind === 'agent') return true;
  return (await findReceipt(sql, stampOf({ job }), adoption.operationId)) !== undefined;
}

/**
 * Whether the job's user must approve. In the job's own scope they must only if it would replace what a person adopted.
 * That is read from the expected parent, so if a person adopts something after this check, the adoption is a conflict.
 */
export async function needsUser(sql: Sql, job: JobRef, plan: AdoptionPlan): Promise<boolean> {
  if (await changesNothing(sql, job, plan)) return false;
  if (plan.revision.scope.kind !== 'job') return true;
  const { expectedParent } = plan.adoption;
  if (expectedParent === null) return false;
  const own = await sql`
    select from longwatch.orientation_adoptions where revision_id = ${expectedParent} and actor_job = ${job.id}`;
  return own.length === 0;
}

/** Throws the error that adopting would throw now, and writes nothing. */
export async function checkAdoption(sql: Sql, job: JobRef, plan: AdoptionPlan): Promise<void> {
  if (await changesNothing(sql, job, plan)) return;
  const { head } = await findOrientationHead(sql, plan.revision.scope);
  requireAdoptable(plan.revision, plan.adoption.expectedParent, head);
}
