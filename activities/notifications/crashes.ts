import { notifyAdmins } from '../../store/notifications/notifications.js';
import type { Feature } from '../kernel/base/services.js';

/** These have no topic, so they are never resolved: a block ends although nothing was fixed. */
export const crashNotifications: Feature = {
  async codeCrashed({ config }, sql, { agent, name, jobId, userId }, message) {
    const where = jobId ? ` It ran for the job ${jobId}.` : userId ? ` It ran for the user ${userId}.` : '';
    const notice = { title: `${name} of ${agent} crashed a worker`, body: message + where };
    await notifyAdmins(sql, { taskQueue: config.name, agent }, notice);
  },
};
