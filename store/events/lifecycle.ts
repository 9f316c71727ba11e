import type { Lifecycle } from '../kernel/jobs/lifecycle.js';
import { decideEvents, reclaimEvents } from './states.js';

declare module '../kernel/jobs/drafts.js' {
  interface Draft {
    /** The job could not examine its events, so they go back to the inbox unless `conclude` decides on them. */
    isUndecided?: true;
  }
}

export const eventsLifecycle: Lifecycle = {
  async reopened(sql, job) {
    if (job.eventCount > 0) await reclaimEvents(sql, job);
  },

  async conclude(sql, job, { conclusion, isUndecided }) {
    if (job.eventCount === 0) return;
    const decisions = conclusion?.decisions ?? (isUndecided && []);
    return { events: job.eventCount, decided: await decideEvents(sql, job, decisions) };
  },
};
