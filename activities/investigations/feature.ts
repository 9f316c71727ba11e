import type { Feature } from '../kernel/base/services.js';
import { openInvestigation } from './opening.js';
import { stepInvestigation } from './steps.js';
import { objectToAction, withSettings } from './planning-context.js';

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

export const INVESTIGATION_ACTIVITIES = { openInvestigation, stepInvestigation };
