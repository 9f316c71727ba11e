import { saveToolSchemas } from '../../store/kernel/agents/tool-schemas.js';
import type { WorkerFeature } from '../kernel/feature.js';

export const investigationsWorker: WorkerFeature = {
  /** The review tool is not among an agent's published tools, but its calls are hashed like theirs. */
  beforePublish: ({ services: { db, config } }) =>
    saveToolSchemas(
      db,
      [...config.agents.values()].flatMap(({ review }) => review ?? []),
    ),
};
