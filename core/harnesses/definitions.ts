// The interface between Longwatch and someone else's agent loop. docs/guides/harnesses.md explains it.
import type { User } from '../kernel/access/users.js';
import type { Awaitable, Tool } from '../kernel/agents/definitions.js';
import type { Duration } from '../kernel/base/durations.js';
import type { Effect } from '../kernel/calls/effects.js';
import type { CallResult } from '../kernel/calls/results.js';
import type { Budget } from '../kernel/jobs/budgets.js';
import type { InterventionKind } from '../kernel/jobs/interventions.js';

/** An adapter for an agent loop that is not Longwatch's own. */
export interface Harness {
  /** The interventions that it takes. With `[]` its jobs can only be watched, and a call that needs approval is denied. */
  capabilities: InterventionKind[];
  /** How long `run` is kept alive while a call waits for a person. After that it is stopped. @default '15s' */
  hold?: Duration;
  /**
   * Tools that the harness runs itself, by a name that starts with `harness_`. Longwatch gates and records a call of one,
   * and then calls the `run` that was passed to `host.call`.
   * @default none
   */
  ownTools?: Record<string, HarnessTool>;
  /**
   * Answers `host.prompt`, and returns the job's output. It may be stopped at a park, a pause or a crash, and is then run
   * again, perhaps on another worker. An error that it throws fails the job.
   */
  run(host: HarnessHost): unknown;
}

/** The terms of a tool that a harness runs itself. Its arguments may be any JSON object. */
export interface HarnessTool extends Pick<Tool, 'description' | 'effect' | 'irreversible' | 'untrusted' | 'timeout'> {
  /** Whether a call waits for approval when no rule matches it. @default false for a `read`, otherwise true */
  approval?: boolean | Omit<Exclude<Tool['approval'], boolean | undefined>, 'editable'>;
}

/** What Longwatch gives one run of a harness. */
export interface HarnessHost {
  readonly jobId: string;
  readonly user: User;
  /** The job's prompt. After `run` has answered that, it is the messages that have come since. */
  readonly prompt: string;
  /** The agent's `instructions`, and what its options add to them. It is empty if there are none. */
  readonly instructions: string;
  /** The agent's tools that this user may call. */
  readonly tools: OfferedTool[];
  /** Aborts when the run must stop. `run` then has five seconds to `save` and clean up, and what it returns is ignored. */
  readonly signal: AbortSignal;
  /** What was last passed to `save`, in this job or in the one that it follows up. Undefined at first. */
  readonly state: unknown;
  /** An earlier run began on this prompt, and did not answer it. If it saved nothing, `state` is from an earlier prompt. */
  readonly isResumed: boolean;
  /** The calls whose results an earlier run never got, or got after its last `save`. */
  readonly earlierCalls: EarlierCall[];

  /** Calls a tool through the gate, and waits for its result. A denial is a result too. It rejects if the run is stopped. */
  call(tool: string, args?: unknown, options?: HarnessCallOptions): Promise<HarnessCallResult>;
  /** Stores JSON for later runs. It also marks the results and messages that this run has got as handled. */
  save(state: unknown): Promise<void>;
  /** Adds a message of the agent's to the job's log. What a resumed run only repeats is not logged twice. */
  say(text: string, options?: { reasoning?: string }): Promise<void>;
  /** Shows a piece of the next message to people who are watching. It is not stored. */
  stream(text: string, kind?: 'text' | 'reasoning'): void;
  /** Adds a line to the job's log about something that the harness did without the gate. */
  progress(message: string): Promise<void>;
  /** Charges the job for one model call, which counts as a turn. */
  report(usage: HarnessUsage): Promise<void>;
  /** Records that the harness has read other people's words by its own means. */
  markUntrusted(source: string): Promise<void>;
  /** Replaces `capabilities` for this job, for a harness that learns them only once it has started. */
  advertise(capabilities: InterventionKind[]): Promise<void>;
  /**
   * Stops this run, for example because a process that it needs has died. A call of `ownTools` that is running gets an
   * unknown outcome. `run` is called again once the open calls are settled.
   */
  restart(): void;
  /** Hears of interventions while the run lasts. Call it before the first `await`, so that none is missed. */
  on<Kind extends keyof HarnessEvents>(kind: Kind, handler: (event: HarnessEvents[Kind]) => unknown): void;
}

export interface OfferedTool {
  name: string;
  description: string;
  /** A JSON Schema for an object. */
  inputSchema: Record<string, unknown>;
  effect: Effect;
}

export interface HarnessCallOptions {
  /**
   * Names the call within its job. The same key gives the stored result again, and with other arguments it is an error.
   * @default the key of an identical call in `earlierCalls`, each of which is used once, or else a new key
   */
  key?: string;
  /**
   * For one of the harness's `ownTools`: does the work, once the call is allowed. Its value is the result, as for a tool.
   * If `signal` aborts first, the outcome is unknown.
   * @default none
   */
  run?(signal: AbortSignal): Awaitable<unknown>;
}

export interface HarnessCallResult {
  status: CallResult['status'];
  /** What the tool returned, whole, or why it did not run. */
  text: string;
}

export interface EarlierCall {
  key: string;
  tool: string;
  args: unknown;
  /** Null for a call of one of `ownTools` that is now allowed. It runs if the harness makes the same call again. */
  result: HarnessCallResult | null;
}

export interface HarnessUsage {
  /** Input and output together. @default 0 */
  tokens?: number;
  /** @default 0 */
  costUsd?: number;
}

/** What a handler is told, by the kind of intervention. An approval's answer comes as the result of its call. */
export interface HarnessEvents {
  /** Without a handler, the message is the prompt of the next run, and an interrupt stops this one. */
  inject_message: { text: string; priority: 'normal' | 'interrupt' };
  /** `signal` aborts next. */
  cancel: { reason: string };
  /** With a handler, a paused run is kept for `hold`. Without one, it is stopped at once. */
  pause_resume: { paused: boolean };
  update_budget: Budget;
}

export function defineHarness(harness: Harness): Harness {
  return harness;
}
