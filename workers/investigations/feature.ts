import { saveToolSchemas } from '../../store/kernel/agents/tool-schemas.js';
import type { WorkerFeature } from '../kernel/feature.js';

export const investigationsWorker: WorkerFeature = {
  /** The review tool is not one of an agent's published tools, but hashing its calls needs its schema stored too. */
  async beforePublish({ services: { db, config } }) {
    const reviews = [...config.agents.values()].flatMap(({ review }) => review ?? []);
    await saveToolSchemas(db, reviews);
  },
};
