import type { z } from 'zod';
import type { Approval } from '../calls/approvals.js';
import type { Budget, DailyBudget } from '../jobs/budgets.js';
import type { Duration } from '../base/durations.js';
import type { Briefing, Conclusion, ConclusionContext, JobContext } from './contexts.js';
import type { InterventionKind } from '../jobs/interventions.js';
import type { Role } from '../access/roles.js';
import type { Rule } from '../access/rules.js';
import type { User } from '../access/users.js';

export type Effect = 'read' | 'idempotent' | 'write';

export interface ToolContext {
  user: User;
  jobId: string;
  /** The same for every run of one call, whatever the worker, attempt or run id. */
  idempotencyKey: string;
  /** Aborts at the tool's timeout. For a `read`, also when the job is cancelled or interrupted. */
  signal: AbortSignal;
}

export interface Tool<Input extends z.ZodType = z.ZodType, Field extends string = string> {
  /** Tells the model what the tool is for. */
  description: string;
  /** An object schema whose parsed value is plain JSON, since that value is stored, shown and hashed. */
  input: Input;
  /**
   * `read` changes nothing, and `idempotent` is safe to repeat with one `idempotencyKey`: both run again after a
   * timeout or a lost worker. `write`, the default, never runs again unless a person says so.
   */
  effect?: Effect;
  /** Whether a call that no rule matches waits for a person. By default a `read` does not, and everything else does. */
  approval?:
    | boolean
    | {
        /** How long a person has to answer. Expiry denies. Default `'24h'`. */
        ttl?: Duration;
        /** The arguments that the approver may change. Default none. */
        editable?: Field[];
        /** The roles whose users answer, in place of the job's user. */
        approvers?: string[];
      };
  /** Turns any allow into asking a person, for whom no rule or approver in code can stand in. */
  irreversible?: boolean;
  /** How long one run may take. Default `'5m'`, or for a `local` tool `'2s'`, which is also its most. */
  timeout?: Duration;
  /** For a quick `read`: runs it as a local activity, which saves a round trip to Temporal but holds up signals meanwhile. */
  local?: boolean;
  /**
   * A string reaches the model as it is, anything else as JSON, and a thrown error as an error result. A generator or an
   * async iterable is run to its end, and its last value is the result. That goes for `preview` and `reconcile` too.
   */
  run(args: z.output<Input>, ctx: ToolContext): unknown;
  /** What a call would do, for the person who is asked. It must change nothing. Undefined withholds it. */
  preview?(
    args: z.output<Input>,
    ctx: ToolContext,
  ): Awaitable<string | undefined | AsyncIterable<string | undefined> | Generator<string | undefined>>;
  /** Asked when a `write` timed out or lost its worker: its result if it happened, else undefined, and a person is asked. */
  reconcile?(args: z.output<Input>, ctx: ToolContext): unknown;
}

/** Another agent of the config as a tool. It takes a `prompt`, and its answer is the result. */
export interface SubAgent extends Partial<Pick<Tool, 'description' | 'approval'>> {
  /** Its name in `agents`. It runs as a job of its own, for the same user, and spends its caller's budget as well as its own. */
  agent: string;
}

/** A language model from an AI SDK provider. */
export interface ModelObject {
  readonly specificationVersion: 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

export interface ModelSettings {
  /** The model's context window. Default what the price list says, else 256,000. */
  contextTokens?: number;
  maxOutputTokens?: number;
  temperature?: number;
  /** The AI SDK's options by provider, such as `{ anthropic: { thinking: { type: 'adaptive' } } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
}

export type Awaitable<T> = T | PromiseLike<T>;

type Decision = 'approve' | 'deny';

/** Undefined leaves the approval to a person. */
export type ApproverAnswer =
  | Decision
  | { decision: Decision; note?: string; args?: Record<string, unknown> }
  | undefined;

export interface Agent {
  /** `anthropic/…`, `openai/…`, `google/…`, `ollama/…`, `compatible/…` or a model object. Default `LONGWATCH_MODEL`. */
  model?: string | ModelObject;
  /** It may have no model. Its `prompt` must then give `{ text: null }`, and `conclude` does the work. */
  modelOptional?: boolean;
  modelSettings?: ModelSettings;
  /** A failed model call is tried `max` more times (default 5), after a delay that doubles from `firstDelay` (`'1s'`). */
  modelRetries?: { max?: number; firstDelay?: Duration };
  description?: string;
  /** The system prompt. */
  instructions?: string;
  tools?: Record<string, Tool | SubAgent>;
  /** Gives it the tool `ask_user`. A person has `ttl` to answer, by default `'24h'`. */
  askUser?: boolean | { ttl?: Duration };
  /** Makes the job's `output` a value of this schema, not text. An answer that fails it goes back to the model twice. */
  output?: z.ZodType;
  /** Limits for one job. `maxTurns` defaults to 50, and the others to no limit. */
  budget?: Budget;
  /** At a spent budget, `'ask'` (the default) parks the job until someone raises it, and `'stop'` fails the job. */
  onBudgetSpent?: 'ask' | 'stop';
  /** What all its jobs together may spend in a day, for all users. */
  dailyBudget?: DailyBudget;
  /** The security group that it asks for. Default that of the user's role. */
  group?: string;
  /** Answers a call's approval before a person does, if it can within 30 seconds. */
  approver?(approval: Approval, ctx: Omit<ToolContext, 'idempotencyKey'>): ApproverAnswer | PromiseLike<ApproverAnswer>;
  /** With `'deny'`, what would wait for a person is denied at once. Default `'park'`. */
  unattended?: 'park' | 'deny';
  /** How often one job may stop to wait for a person before it fails. Default 25. */
  maxParks?: number;
  /** The interventions that its jobs take. Default all five; `[]` means watch only, and denies every approval. */
  capabilities?: InterventionKind[];
  /** The first message of a job that was started without one. */
  prompt?: string | ((ctx: JobContext) => Awaitable<string | Briefing>);
  /** Says what to store and send once the model has answered. It may be run again, so it must change nothing itself. */
  conclude?(ctx: ConclusionContext): Awaitable<Conclusion | undefined>;
}

/** US dollars per million tokens. Cached tokens cost as much as `input` unless they have a price of their own. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** What a config's `agents` may hold. A feature with another kind of agent adds it here. */
export interface AgentKinds {
  agent: Agent;
}

export interface Config {
  /** Names the task queue and the Schedules, so that installations can share a namespace. Default `'longwatch'`. */
  name?: string;
  agents: Record<string, AgentKinds[keyof AgentKinds]>;
  /** Security groups by name. In each, the first rule that matches a call decides it. */
  groups?: Record<string, Rule[]>;
  /** Once this is set, only these roles and `admin` exist. */
  roles?: Record<string, Role>;
  /** By model name, such as `'ollama/qwen3'`. Overrides the built-in price list. */
  prices?: Record<string, Price>;
  concurrency?: {
    /** Model and tool calls at once on each worker. Default 100. */
    worker?: number;
    /** Calls at once over all workers, by model name such as `'ollama/qwen3'`. Default no limit. */
    models?: Record<string, number>;
  };
  /** How long a worker may be silent before its calls count as lost. Default `'10s'`. */
  heartbeatTimeout?: Duration;
}

/** An agent as the kernel runs it. Only another kind of agent, once it is converted, has the extra fields. */
export interface RunnableAgent extends Agent {
  /** Where the user wrote a tool, below the agent. Default `tools.<name>`. */
  toolPath?(name: string): string;
  /** The arguments that it takes as a sub-agent. Default a `prompt` of any length. */
  subAgentInput?: z.ZodType;
}

/** A config in which every other kind of agent has been converted to a plain one. */
export type AgentsConfig = Omit<Config, 'agents'> & { agents: Record<string, RunnableAgent> };

/** Infers the arguments of `run` and `reconcile` from `input`. */
export function defineTool<Input extends z.ZodType>(tool: Tool<Input, keyof z.output<Input> & string>): Tool<Input> {
  return tool;
}

export function defineAgent(agent: Agent): Agent {
  return agent;
}

/** A config is checked when a worker starts, where each error can name its whole path. */
export function defineConfig(config: Config): Config {
  return config;
}
