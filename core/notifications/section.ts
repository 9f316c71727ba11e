import { z } from 'zod';
import type { ConfigSection } from '../kernel/agents/config-section.js';
import { LIMITS } from '../kernel/base/limits.js';
import { newNotificationSchema, type NewNotification } from './notifications.js';
import { notificationSettingsSchema, NOTIFY, prepareNotifications } from './settings.js';
import type { NotificationSettings, ReadyNotifications } from './settings.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /** Gives the agent the tool `notify`, which sends a notification to the job's user. @default false */
    notify?: boolean;
  }
  interface Config {
    /** Where notifications may be sent, and how email is delivered. @default {} */
    notifications?: NotificationSettings;
  }
}

declare module '../kernel/agents/config.js' {
  interface ReadyConfig {
    notifications: ReadyNotifications;
  }
}

declare module '../kernel/agents/contexts.js' {
  interface Conclusion {
    /** Notifications to send to the job's user. */
    notifications?: NewNotification[];
  }
}

export const section: ConfigSection = {
  agent: {
    fields: { askUser: { notify: z.boolean().optional() } },
    toolNames: ({ definition }) => (definition.notify ? [NOTIFY] : []),
  },
  config: {
    fields: { roles: { notifications: notificationSettingsSchema.optional() } },
    prepare: (config, env) => ({ notifications: prepareNotifications(config, env) }),
    // The mail server's address may hold a password, and the public URL may come from the environment.
    fingerprint: ({ notifications: { published, giveUpMs, maxPerJob } }) => ({
      'concurrency.models': { notifications: { ...published, publicUrl: undefined, giveUpMs, maxPerJob } },
    }),
  },
  conclusionFields: { notifications: z.array(newNotificationSchema).max(LIMITS.eventsPerPass).optional() },
};
