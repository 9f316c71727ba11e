import { fields } from '../kernel/agents/config-fields.js';
import { duration, type Duration } from '../kernel/base/durations.js';

/** How long things are kept. What is left out is kept for ever. */
export interface Retention {
  /** From the job's end. */
  jobs?: Duration;
  /** From when the event came, once every agent has decided on it. */
  events?: Duration;
  /** From when the notification was made. */
  notifications?: Duration;
}

export const retentionAge = duration('1h', '36500d');

export const retentionSchema = fields(
  { jobs: retentionAge.optional(), events: retentionAge.optional(), notifications: retentionAge.optional() },
  "an object such as { jobs: '90d' }",
);
