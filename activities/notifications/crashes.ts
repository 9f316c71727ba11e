import { readSuspicions } from '../../store/kernel/user-code/suspects.js';
import { notifyAdmins } from '../../store/notifications/notifications.js';
import type { Feature } from '../kernel/base/services.js';
import { keyOf } from '../kernel/user-code/suspects.js';

export const crashNotifications: Feature = {
  async codeCrashed(services, sql, code, message) {
    const { agent, name, jobId, userId } = code;
    const where = jobId ? ` It ran for the job ${jobId}.` : userId ? ` It ran for the user ${userId}.` : '';
    const key = keyOf(services, code);
    const { own, whole } = await readSuspicions(sql, key);
    const about = (own.blockedUntil ?? whole.blockedUntil) && ({ topic: 'code_blocked', subject: key.code } as const);
    const notice = { title: `${name} of ${agent} crashed a worker`, body: message + where, ...about };
    await notifyAdmins(sql, { taskQueue: key.taskQueue, agent }, notice);
  },
};
