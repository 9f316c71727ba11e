import { prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { ATTEMPT_TOOLS } from '../../core/maintenance/attempts/config.js';
import type { Sql } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { findAttempt } from '../../store/maintenance/attempts.js';
import { usersWithReadyCases } from '../../store/maintenance/cases/claims.js';
import type { Feature, Services } from '../kernel/base/services.js';
import { activationTool, needsAdmin, objectToActivation } from './activation.js';
import { handOverIfTargetIsElsewhere, openAttempt } from './attempts.js';
import { readTool, writeTool } from './candidate-files.js';
import { caseTools } from './cases/tools.js';
import { checkTool } from './check-tool.js';

export const maintenanceFeature: Feature = {
  tools: {
    forAgent: caseTools,
    forJob: attemptTools,
    forNewJob: (services, agent) => attemptTools(services, services.db, agent),
  },
  guard: {
    async objectToCall(services, guarded) {
      const attempt = guarded.job.isAttempt && (await findAttempt(guarded.sql, guarded.job.id));
      if (attempt) await handOverIfTargetIsElsewhere(services, guarded.sql, attempt.agent);
      const isActivation = guarded.agent.info.maintains && guarded.call.tool === ATTEMPT_TOOLS.activate;
      return isActivation ? objectToActivation(services, guarded) : undefined;
    },
  },
  prompts: { firstMessage: (services, agent, job) => (job.isAttempt ? openAttempt(services, agent) : undefined) },
  whoHasWork: ({ db }, { info }, userIds) =>
    info.maintains ? usersWithReadyCases(db, info.maintains, userIds) : undefined,
};

/** A comparison stops itself at its timeout, and then needs time to report that. */
const GRACE_MS = 30_000;

/** A maintainer's tools. Their timeouts and approval settings depend on the agent that `job` repairs. */
async function attemptTools(services: Services, sql: Sql, maintainer: ReadyAgent, job?: JobRow): Promise<ReadyTool[]> {
  const { maintains } = maintainer.definition;
  if (!maintains) return [];
  const attempt = job && (await findAttempt(sql, job.id));
  const target = attempt && services.config.agents.get(attempt.agent);
  const { toolTimeout: timeout = '30s' } = maintains;
  const { approval } = typeof target?.definition.maintenance === 'object' ? target.definition.maintenance : {};
  const { read, write, check } = ATTEMPT_TOOLS;
  const checkTimeout = target?.checks ? (`${target.checks.timeoutMs + GRACE_MS}ms` as const) : timeout;
  return [
    prepareTool(read, { ...readTool(services), timeout }, read),
    prepareTool(write, { ...writeTool(services), timeout }, write),
    prepareTool(check, { ...checkTool(services), timeout: checkTimeout }, check),
    activationTool(services, {
      asks: !job || needsAdmin(target, job),
      ttl: typeof approval === 'object' ? approval.ttl : undefined,
      timeout,
    }),
  ];
}
