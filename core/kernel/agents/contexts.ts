import type { NotesReader } from '../../notes/notes.js';
import type { NewNotification } from '../../notifications/notifications.js';
import type { User } from '../access/users.js';

/** What an agent's own functions are given. */
export interface AgentContext {
  user: User;
  notes: NotesReader;
  /** False only for an agent with `modelOptional`. */
  hasModel: boolean;
  /** The `state` that the agent last concluded with for this user. */
  loadState(): Promise<unknown>;
}

export interface ClaimedEvent {
  id: string;
  source: string;
  type: string;
  payload: unknown;
  /** The payload as JSON, cut down to what a prompt can afford. */
  excerpt: string;
  receivedAt: string;
}

export interface JobContext extends AgentContext {
  jobId: string;
  /** The batch that the pass has claimed, oldest first. Empty in any other job. */
  events: ClaimedEvent[];
  /** One of the templates of the job's release, with these values for its placeholders. */
  render(template: string, values?: Record<string, unknown>): string;
}

export interface Briefing {
  /** The job's first message. Null skips the model. */
  text: string | null;
  /** JSON for `conclude`, such as what the prompt was made from. */
  memo?: unknown;
}

export interface ConclusionContext extends JobContext {
  /** The model's answer. Null if it was skipped. */
  output: unknown;
  memo: unknown;
}

/** All of it commits together with the job's completion, or none of it does. */
export interface Conclusion {
  /** If given, an event of the batch that has none goes back to the inbox. */
  decisions?: { event: string; decision: string; reason?: string }[];
  notifications?: NewNotification[];
  /** JSON that `loadState` gives from now on. */
  state?: unknown;
  /** Numbers that admins and Temporal may see. Their names must hold no content. */
  counters?: Record<string, number>;
  /** Takes the place of the model's answer as the job's `output`. */
  output?: unknown;
}
