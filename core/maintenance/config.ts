// An agent's opting in to being maintained, and the agent that does the maintaining.
import { z } from 'zod';
import { either, fields, switchable } from '../kernel/agents/config-fields.js';
import { duration, type Duration } from '../kernel/base/durations.js';
import { name } from '../kernel/base/ids.js';
import type { AgentStatus } from '../passes/settings.js';

export interface MaintenanceSettings {
  /** How often a fault must be seen before its case is ready. Default 3. */
  threshold?: number;
  /** Lets the agent itself select, defer and abandon its work items. Default false. */
  frontier?: boolean;
  /** False activates a release that passes its checks without asking. Only for an agent that serves no other user. */
  approval?: boolean | { ttl?: Duration };
  /** A new release is watched for so many `jobs` (default 10), and may have `tolerance` (1) more bad ones than its parent would. */
  probation?: { jobs?: number; tolerance?: number };
}

export const maintenanceField = switchable(
  fields(
    {
      threshold: z.int().min(1).max(1000).optional(),
      frontier: z.boolean().optional(),
      approval: switchable(fields({ ttl: duration('1ms', '365d').optional() }, 'true, false or { ttl }')),
      probation: fields(
        { jobs: z.int().min(1).max(1000).optional(), tolerance: z.int().min(0).max(1000).optional() },
        '{ jobs, tolerance }',
      ).optional(),
    },
    'true, or an object such as { threshold: 5 }',
  ),
);

export type MaintenanceInfo = NonNullable<AgentStatus['maintenance']>;

export function maintenanceInfo(given: boolean | MaintenanceSettings | undefined): MaintenanceInfo | null {
  if (!given) return null;
  const { threshold = 3, frontier = false, probation: { jobs = 10, tolerance = 1 } = {} } = given === true ? {} : given;
  return { threshold, frontier, probation: { jobs, tolerance } };
}

export interface Maintains {
  /** Default every agent that has `maintenance`. */
  agents?: string[];
  /** For one call of its tools, the checks aside. Default `'30s'`. */
  toolTimeout?: Duration;
}

export const maintainsField = either(() =>
  fields(
    { agents: z.array(name).min(1).optional(), toolTimeout: duration('1ms', '12h').optional() },
    '{ agents, toolTimeout }',
  ),
).optional();
