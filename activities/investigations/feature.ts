import type { Feature } from '../kernel/base/services.js';
import { openInvestigation } from './opening.js';
import { objectToAction, withSettings } from './planning-context.js';
import { reportInvestigation } from './report.js';
import { stepInvestigation } from './single-step.js';
import * as steps from './steps.js';

export const investigationsFeature: Feature = {
  tools: { forJob: async (_services, _sql, { review }) => (review ? [review] : []) },
  guard: {
    async objectToCall(_services, { agent, call, tool, ...guarded }) {
      if (!agent.playbook || tool.reviewReason) return undefined;
      const playbook = await withSettings(guarded.sql, guarded.job, agent, agent.playbook);
      return objectToAction({ ...guarded, agent, playbook }, call);
    },
  },
};

/** Temporal UI's timeline shows a local activity by its name alone, so these are named for their phases. */
export const INVESTIGATION_ACTIVITIES = {
  openInvestigation,
  loadInvestigation: steps.loadInvestigation,
  reason: steps.weighEvidence,
  plan: steps.planNextAction,
  recordPlan: steps.recordDecision,
  prepareCall: steps.issueDueCall,
  verify: steps.verifyResult,
  adapt: steps.recordDecision,
  reportInvestigation,
  stepInvestigation,
};
