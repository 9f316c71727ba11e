import { ATTEMPT_TOOLS } from '../../core/maintenance/attempts/config.js';
import { usersWithReadyCases } from '../../store/maintenance/cases/claims.js';
import type { Feature } from '../kernel/base/services.js';
import { objectToActivation } from './activation.js';
import { caseTools } from './cases/tools.js';
import { openAttempt } from './opening.js';
import { attemptTools } from './tools.js';

export const maintenanceFeature: Feature = {
  tools: {
    forAgent: caseTools,
    forJob: attemptTools,
    forNewJob: (services, agent) => attemptTools(services, services.db, agent),
  },
  guard: {
    objectToCall: async (services, { sql, job, agent, call }) =>
      agent.info.maintains && call.tool === ATTEMPT_TOOLS.activate
        ? objectToActivation(services, sql, job, call)
        : undefined,
  },
  prompts: { firstMessage: (services, agent, job) => (job.isAttempt ? openAttempt(services, agent) : undefined) },
  whoHasWork: ({ db }, { info }, userIds) =>
    info.maintains ? usersWithReadyCases(db, info.maintains, userIds) : undefined,
};
