import { approvedCallDroppedText } from '../../core/notifications/texts.js';
import { notifyOfApproval, notifyUser } from '../../store/notifications/notifications.js';
import { reportIfUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import type { BaseServices, Feature } from '../kernel/base/services.js';
import { startDelivering } from './delivery-loop.js';
import { notifyTool } from './tool.js';

export function notificationsFeature(base: BaseServices): Feature {
  let stopDelivering: (() => Promise<void>) | undefined;
  return {
    async start() {
      stopDelivering = startDelivering(base);
    },
    tools: { forAgent: (_services, { definition }) => (definition.notify ? [notifyTool(base)] : []) },
    approvals: {
      async opened(sql, job, approval) {
        await notifyOfApproval(sql, job, approval);
        await reportIfUnanswerable(sql, job, approval);
      },
      approvedCallDropped: (sql, job, approval, approver) =>
        notifyUser(sql, approver, job, approvedCallDroppedText({ ...approval, agent: job.agent })),
    },
    close: async () => stopDelivering?.(),
  };
}
