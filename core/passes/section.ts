import { z } from 'zod';
import type { User } from '../kernel/access/users.js';
import { storable } from '../kernel/agents/conclusions.js';
import { fields, fn, configError } from '../kernel/agents/config-fields.js';
import type { ConfigSection } from '../kernel/agents/config-section.js';
import type { AgentContext, SettingValues, WithSettings } from '../kernel/agents/contexts.js';
import { duration, type Duration } from '../kernel/base/durations.js';
import { asStored } from '../kernel/base/json.js';
import { scheduleSchema, type Schedule } from './schedules.js';
import type { AgentStatus } from './settings.js';

export interface PassSettings {
  /** How many of the agent's passes run at once. Passes that wait for a person do not count. @default 10 */
  concurrency?: number;
  /** A pass fails once it has worked for this long. @default '30m' */
  maxWorkTime?: Duration;
  /** The wait after a failed pass. It doubles with each failure in a row. @default '30s' */
  retryDelay?: Duration;
}

/** What `whoHasWork` is given. Only a context that a test builds by hand can lack the settings. */
export interface UsersContext<Values = SettingValues> {
  users: User[];
  /** The values of the agent's `settings` for everyone. */
  settings?: Values;
  /** The values for one of `users`, with that user's own. */
  settingsOf?: (userId: string) => Values;
}

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /** When to start a pass, which is a job that nobody had to ask for. @default no schedule */
    schedule?: Schedule;
    /** `'user'` runs passes for each user. `'instance'` runs one for everyone, as the user `admin`. @default 'user' */
    scope?: 'user' | 'instance';
    /** Limits on the agent's passes. @default {} */
    passes?: PassSettings;
    /** Called when a pass is due. If it returns false, there is no job and no model call. @default always true */
    hasWork?(ctx: AgentContext): Awaitable<boolean>;
    /** Replaces `hasWork` for many users: takes up to 1,000, and returns the ids of those with work. @default none */
    whoHasWork?(ctx: UsersContext): Awaitable<Iterable<string>>;
  }
  interface TypedAgent<Output extends z.ZodType, Settings extends z.ZodObject> {
    hasWork?(ctx: Omit<AgentContext, 'settings'> & WithSettings<Settings>): Awaitable<boolean>;
    whoHasWork?(ctx: Required<UsersContext<z.output<Settings>>>): Awaitable<Iterable<string>>;
  }
}

declare module '../kernel/agents/info.js' {
  interface AgentInfo extends Pick<AgentStatus, 'schedule' | 'passes'> {}
  interface Settings {
    schedule?: Schedule | null;
  }
}

declare module '../kernel/agents/contexts.js' {
  interface AgentContext {
    /** The `state` that the agent's `conclude` last returned for this user. */
    loadState(): Promise<unknown>;
  }
  interface Conclusion {
    /** JSON that `loadState` returns from now on. */
    state?: unknown;
  }
}

const passSettings = fields(
  {
    concurrency: z.int().min(1).max(10_000).optional(),
    maxWorkTime: duration('1ms', '365d').optional(),
    retryDelay: duration('1ms', '6h').optional(),
  },
  'an object such as { concurrency: 5 }',
);

export const section: ConfigSection = {
  agent: {
    fields: {
      capabilities: {
        schedule: scheduleSchema.optional(),
        scope: z.enum(['user', 'instance']).optional(),
        passes: passSettings.optional(),
        whoHasWork: fn('gives the ids of the users who have work').optional(),
      },
      conclude: { hasWork: fn('says whether there is work').optional() },
    },
    info(agent, { path }) {
      if (agent.hasWork && agent.whoHasWork)
        throw configError(`${path}.whoHasWork`, 'takes the place of hasWork. Keep one.');
      return {
        schedule: agent.schedule ? asStored(agent.schedule) : null,
        scope: agent.scope ?? 'user',
        passes: { concurrency: 10, maxWorkTime: '30m', retryDelay: '30s', ...asStored(agent.passes ?? {}) },
      };
    },
  },
  conclusionFields: { state: storable },
};
