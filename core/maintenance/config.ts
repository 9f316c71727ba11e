// The options `maintenance`, for an agent that is repaired, and `maintains`, for the agent that repairs it.
import { z } from 'zod';
import { fields, switchable, template, ttl } from '../kernel/agents/config-fields.js';
import { duration, type Duration } from '../kernel/base/durations.js';
import { name } from '../kernel/base/ids.js';
import type { AgentStatus } from '../passes/settings.js';
import { SEQUENTIAL } from './sequential.js';

export interface MaintenanceSettings {
  /** How many times a fault must be seen before its case is ready for repair. @default 3 */
  threshold?: number;
  /** Gives the agent tools to select, defer and abandon its own cases. @default false */
  frontier?: boolean;
  /**
   * The template of the paragraph that asks the agent to report its faults. It may have `{{tool}}`, the name of the tool
   * that takes a report.
   * @default the built-in paragraph
   */
  responsibility?: string;
  /**
   * Whether an admin must approve a release that has passed its checks. Only an agent with `scope: 'instance'` that is
   * not a sub-agent may set false.
   * @default true
   */
  approval?:
    | boolean
    | {
        /** How long an admin has to answer. @default '24h' */
        ttl?: Duration;
      };
  /**
   * How a new release is watched. With neither field, a sequential test watches 20 to 200 jobs, and rolls the release
   * back if it does worse than the one before it by more than luck explains. Either field sets a fixed allowance instead.
   * @default {}
   */
  probation?: {
    /** How many jobs it is watched for, with a fixed allowance. @default 10 */
    jobs?: number;
    /** The fixed allowance: how many more bad jobs it may have than the release before it would. @default 1 */
    tolerance?: number;
  };
}

export const maintenanceField = switchable(
  fields(
    {
      threshold: z.int().min(1).max(1000).optional(),
      frontier: z.boolean().optional(),
      responsibility: template({ required: [], optional: ['tool'] }),
      approval: switchable(fields({ ttl }, 'true, false or { ttl }')),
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
  const { threshold = 3, frontier = false, probation: { jobs, tolerance } = {} } = given === true ? {} : given;
  const probation =
    jobs === undefined && tolerance === undefined
      ? { jobs: SEQUENTIAL.mostJobs, tolerance: 0, isSequential: true }
      : { jobs: jobs ?? 10, tolerance: tolerance ?? 1 };
  return { threshold, frontier, probation };
}

/** The config's template of the standing responsibility, if it has one. */
export function responsibilityOf(given: boolean | MaintenanceSettings | undefined): string | undefined {
  return typeof given === 'object' ? given.responsibility : undefined;
}

export interface Maintains {
  /** The agents to repair. @default every agent that has `maintenance` */
  agents?: string[];
  /** How long one call of the maintainer's tools may take, apart from `run_checks`. @default '30s' */
  toolTimeout?: Duration;
  /**
   * The template of an attempt's first message. It must have `{{cause}}` and `{{evidence}}`, and may have `{{agent}}`,
   * `{{method}}`, `{{tools}}`, `{{files}}`, `{{newFiles}}`, `{{instructions}}` and `{{checks}}`.
   * @default the built-in message
   */
  briefing?: string;
}

const briefing = template({
  required: ['cause', 'evidence'],
  optional: ['agent', 'method', 'tools', 'files', 'newFiles', 'instructions', 'checks'],
});

export const maintainsField = fields(
  { agents: z.array(name).min(1).optional(), toolTimeout: duration('1ms', '12h').optional(), briefing },
  '{ agents, toolTimeout, briefing }',
).optional();
