import type { Feature } from '../kernel/base/services.js';
import { openInvestigation } from './opening.js';
import { stepInvestigation } from './steps.js';
import { objectToAction } from './planning-context.js';

export const investigationsFeature: Feature = {
  tools: { forJob: async (_services, _sql, { review }) => (review ? [review] : []) },
  guard: {
    async objectToCall(_services, { agent, call, tool, ...guarded }) {
      const { playbook } = agent;
      return playbook && !tool.reviewReason ? objectToAction({ ...guarded, agent, playbook }, call) : undefined;
    },
  },
};

export const INVESTIGATION_ACTIVITIES = { openInvestigation, stepInvestigation };
