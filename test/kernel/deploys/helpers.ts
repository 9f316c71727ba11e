import { until } from '../../support/until.js';

/** Stops a worker, and leaves it looking live to the others. Its steps then have to pass through them first. */
export async function freeze({ db, name }, worker) {
  await worker.stop();
  await db`
    update longwatch.workers set is_stopped = false, seen_at = now() + interval '1 hour'
    where id = (select id from longwatch.workers where task_queue = ${name} and is_stopped order by seen_at desc limit 1)`;
}

/** As if the workers that have stopped or frozen were last seen this long ago. */
export function goneFor({ db, name }, interval: string) {
  return db`
    update longwatch.workers set seen_at = now() - ${interval}::interval
    where task_queue = ${name} and (is_stopped or seen_at > now() + interval '1 minute')`;
}

/** Waits until a worker has refused the job's current activity, or with `type`, one of that type. */
export function handedOver({ temporal }, id: string, type?: string) {
  return until(async () => {
    const { pendingActivities } = (await temporal.workflow.getHandle(id).describe()).raw;
    return pendingActivities.some(
      ({ lastFailure, activityType }) =>
        lastFailure?.applicationFailureInfo?.type === 'wrong_worker' && (!type || activityType.name === type),
    );
  });
}

/** Waits until the job waits for a worker, and then moves the start of that wait back by a minute. */
export async function endWorkerWait({ db, log }, id: string) {
  await until(async () => (await log(id, 'progress')).some(({ code }) => code === 'waiting_for_worker'));
  await db`update longwatch.jobs set worker_wait_since = worker_wait_since - interval '1 minute' where id = ${id}`;
}
