import { notifyAdmins } from '../../store/notifications/notifications.js';
import type { Feature } from '../kernel/base/services.js';

export const crashNotifications: Feature = {
  async codeCrashed({ config }, sql, { agent, name, jobId, userId }, message) {
    const where = jobId ? ` It ran for the job ${jobId}.` : userId ? ` It ran for the user ${userId}.` : '';
    const notification = { title: `${name} of ${agent} crashed a worker`, body: message + where };
    await notifyAdmins(sql, { taskQueue: config.name, agent }, notification);
  },
};
