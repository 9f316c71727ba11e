import { z } from 'zod';
import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { NOTIFICATION_LIMITS } from '../../core/notifications/notifications.js';
import { NOTIFY } from '../../core/notifications/settings.js';
import { isTransient } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import { notifyFromCall } from '../../store/notifications/notifications.js';
import type { BaseServices } from '../kernel/base/services.js';

const { titleChars, bodyChars } = NOTIFICATION_LIMITS;

const input = z.object({
  title: z.string().regex(/\S/, 'must not be blank').describe(`One line, cut at ${titleChars} characters`),
  body: z.string().optional().describe(`Plain text, not Markdown, cut at ${bodyChars} characters`),
});

const RESULTS = {
  queued: "It is in the user's inbox, and queued for their channels.",
  held: 'It is held, and goes to the user when this pass completes. If the pass fails it is dropped. Do not send it again.',
};

export function notifyTool({ db, config }: BaseServices): ReadyTool {
  const limit = config.notifications.maxPerJob;
  const tool = defineTool({
    description:
      `Tell your user something, in their inbox and on the channels that they chose. They cannot reply. A job may send ${limit}. ` +
      'In a pass that handles events, notifications are held until it completes.',
    input,
    effect: 'idempotent',
    approval: false,
    async run(notification, { jobId, idempotencyKey: callId }) {
      const outcome = await transact(db, async (sql) => {
        const job = await lockJob(sql, jobId);
        return job ? notifyFromCall(sql, job, { callId, limit }, notification) : 'job_ended';
      }).catch((cause: unknown) => {
        // The commit may have succeeded. If the model were told that the call failed, it would send a duplicate.
        throw isTransient(cause) ? new OutcomeUnknown('the database was unreachable', { cause }) : cause;
      });
      if (outcome === 'job_ended') throw new Error('it was not sent, because the job has ended.');
      if (outcome === 'limit_reached')
        throw new Error(`it was not sent: a job may send ${limit}, and this one has. Put the rest in your answer.`);
      const isCut = notification.title.length > titleChars || (notification.body?.length ?? 0) > bodyChars;
      return RESULTS[outcome] + (isCut ? ' It was too long, and was cut.' : '');
    },
  });
  return prepareTool(NOTIFY, tool, NOTIFY);
}
