import { hasAllSources, readThrough } from '../../core/kernel/access/untrusted.js';
import type { LiveOrientation } from '../../core/orientation/orientation.js';
import type { Database } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { markUntrustedById } from '../../store/kernel/jobs/untrusted.js';
import { listLiveOrientation } from '../../store/orientation/orientation.js';

/** The texts that a job's model is to get. The job is first marked with the untrusted content that they may hold. */
export async function readLiveOrientation(db: Database, job: JobRow): Promise<LiveOrientation[]> {
  const live = await listLiveOrientation(db, job);
  const behind = live.flatMap(({ authorJob, untrusted }) => (authorJob === job.id ? [] : untrusted));
  const sources = readThrough('an orientation', behind);
  if (!hasAllSources(job.untrusted, sources)) await markUntrustedById(db, job.id, sources);
  return live;
}
