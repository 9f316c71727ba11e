import { reportApprovedCalls, reportDroppedCall } from '../../store/notifications/approved-calls.js';
import { notifyOfApproval } from '../../store/notifications/notifications.js';
import { reportIfUnanswerable } from '../../store/notifications/unanswerable-approvals.js';
import type { BaseServices, Feature } from '../kernel/base/services.js';
import { startDelivering } from './delivery-loop.js';
import { notifyTool } from './tool.js';

export function notificationsFeature(base: BaseServices): Feature {
  let stopDelivering: (() => Promise<void>) | undefined;
  return {
    consoleUrl: base.config.notifications.published.publicUrl ?? undefined,
    async start() {
      stopDelivering = startDelivering(base);
    },
    tools: { forAgent: (_services, { definition }) => (definition.notify ? [notifyTool(base)] : []) },
    approvals: {
      async opened(sql, job, approval) {
        await notifyOfApproval(sql, job, approval);
        if (approval.kind === 'unknown_outcome' && approval.callId)
          await reportApprovedCalls(sql, job, approval.callId);
        await reportIfUnanswerable(sql, job, approval);
      },
      approvedCallDropped: reportDroppedCall,
      approvedCallFailed: (sql, job, call) => reportApprovedCalls(sql, job, call.id),
    },
    close: async () => stopDelivering?.(),
  };
}
