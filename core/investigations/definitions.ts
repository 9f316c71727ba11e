// A playbook, as its author writes it.
import type { z } from 'zod';
import type { Agent, SubAgent, Tool } from '../kernel/agents/definitions.js';
import type { Duration } from '../kernel/base/durations.js';
import type { JobContext } from '../kernel/agents/contexts.js';
import type { InterventionKind } from '../kernel/jobs/interventions.js';
import type { User } from '../kernel/access/users.js';
import type { ActionOutcome, Report, Standing } from './receipts.js';

export type Scalar = string | number | boolean;

/** In an active verification: the value that this fact had before the probe. */
export interface Baseline {
  baseline: string;
}

export interface FactTest {
  /** A fact's name, or a dotted path into its value. A list has a `length`. */
  fact: string;
  /** It was observed, and is not null. */
  exists?: boolean;
  equals?: Scalar | Baseline;
  /** An item of a list, or a part of a text. */
  contains?: Scalar | Baseline;
  lt?: number | Baseline;
  lte?: number | Baseline;
  gt?: number | Baseline;
  gte?: number | Baseline;
}

/** A test of a fact that was not observed is neither true nor false, and nor is its `not`. */
export type Criterion =
  | FactTest
  | { hypothesis: string; is: Standing }
  | { all: Criterion[] }
  | { any: Criterion[] }
  | { not: Criterion };

export interface Hypothesis {
  description: string;
  /** How likely it is before any evidence: above 0 and below 1. */
  prior: number;
  /** Raises it. Default always. */
  when?: Criterion;
  /** Hypotheses with the same name here exclude each other. What their priors leave of 1 stands for "none of these". */
  rivals?: string;
  /** How much it matters, beside the others. Default 1. */
  value?: number;
}

/** Something that is more likely to be seen under one hypothesis than another. It counts once, however often it is seen. */
export interface Sign {
  when: Criterion;
  /** By hypothesis: how likely `when` is to hold if that one is true. */
  likelihood: Record<string, number>;
  /** How likely it is to hold under any other. */
  otherwise: number;
}

/** The first that holds, in this order, is the outcome. If none does it is `unknown`, unless all that it has are guards. */
export interface Verdicts {
  blocked?: Criterion;
  needsReview?: Criterion;
  success?: Criterion;
  falsePositive?: Criterion;
  confirmedNegative?: Criterion;
}

type Schemas = Record<string, z.ZodType>;

/** The facts that have been observed and have not expired. */
export type Known<Facts extends Schemas> = { [Name in keyof Facts]?: z.output<Facts[Name]> };

export interface Action<Facts extends Schemas = Schemas> {
  /** Policy, approvals and the log know it by the action's name. An agent with an `output` schema makes it a model turn. */
  tool: Tool | SubAgent;
  /** Default none. A function must give the same for the same facts. */
  args?: Record<string, unknown> | Method<[facts: Known<Facts>, subject: string], Record<string, unknown>>;
  /** The facts that its result gives. They are the result's fields of those names, unless there is an `observe`. */
  reveals?: (keyof Facts & string)[];
  /** Takes the facts from the result, which is parsed if it is JSON. */
  observe?(result: unknown): Known<Facts>;
  /** How often its evidence is right, from 0 to 1. Default 1. */
  reliability?: number;
  /** How long its evidence holds. Default to the investigation's end. */
  ttl?: Duration;
  requires?: Criterion;
  /** Actions that must have been done first. */
  after?: string[];
  /** A whole number, in units of your own. Default 1. */
  cost?: number;
  /** From 0 to 1. Default 0 for a `read` tool or an agent, else 0.5. */
  risk?: number;
  /** From 0 to 1: its worth where no likelihood says what it would teach. Default 0.5. */
  gain?: number;
  /** Why it would be run. Default that of `mends`, or else the one that it `verifies`. */
  hypothesis?: string;
  /** The hypotheses that its outcome confirms or rejects. */
  verifies?: string[];
  /** Makes it a remedy: it waits until this hypothesis is confirmed, and its success marks that as mended. */
  mends?: string;
  /** Judges its own evidence. With `active`, a success is only a reason to probe. */
  passive?: Verdicts;
  /** Runs the action `probe`, after `wait`, and judges that one's evidence. */
  active?: Verdicts & { probe: string; wait?: Duration };
  /** False keeps experience from ever suppressing it. */
  learns?: boolean;
}

/** Checked as a method is, so that a playbook with typed facts is a `Playbook`. */
type Method<Args extends unknown[], Result> = { method(...args: Args): Result }['method'];

export type Directive =
  | { do: 'complete' | 'replan' | 'verify_actively' | 'halt' }
  | { do: 'schedule'; action: string }
  | { do: 'retry'; wait: Duration }
  | { do: 'ask_person'; reason?: string };

/** It applies when all of the fields that it has match. */
export type Adaptation = Directive & {
  on: ActionOutcome | ActionOutcome[];
  /** The action whose outcome it is. */
  of?: string | string[];
  stage?: 'passive' | 'active';
  when?: Criterion;
};

export interface PlaybookLimits {
  /** What all its actions and probes may cost together. Default no limit. */
  maxCost?: number;
  /** No action with a higher risk is planned. Default 1. */
  maxRisk?: number;
  /** How many actions it may plan. Default 32. */
  maxCycles?: number;
  /** How many outcomes it may adapt to. Default 64. */
  maxTransitions?: number;
  /** How often adaptation may schedule, retry or probe one action. Default 3. */
  maxSchedules?: number;
}

export interface OpeningContext extends JobContext {
  /** What the job was started with. */
  prompt: string | null;
}

export const SHARED_FIELDS = [
  'description',
  'budget',
  'onBudgetSpent',
  'dailyBudget',
  'group',
  'approver',
  'unattended',
  'maxParks',
  'schedule',
  'events',
  'scope',
  'passes',
  'hasWork',
  'whoHasWork',
  'conclude',
] as const;

export interface Playbook<Facts extends Schemas = Schemas> extends Pick<Agent, (typeof SHARED_FIELDS)[number]> {
  /** What is investigated. Experience is kept by it. Default the job's prompt, or else the playbook's name. */
  subject?: string | ((ctx: OpeningContext) => string | PromiseLike<string>);
  /** A schema for each thing that can be known. */
  facts: Facts;
  /** What is known at the start, such as from an event. */
  given?(ctx: OpeningContext): Known<Facts> | PromiseLike<Known<Facts>>;
  hypotheses: Record<string, Hypothesis>;
  signs?: Record<string, Sign>;
  actions: Record<string, Action<NoInfer<Facts>>>;
  /** The first rule that matches an outcome says what follows. */
  adapt?: Adaptation[];
  /** It completes as soon as this holds. By default it does once every hypothesis is settled and nothing is left to do. */
  objective?: Criterion;
  limits?: PlaybookLimits;
  /** Actions that must not run now. It is asked again before each one. */
  suppress?: string[] | ((ctx: { subject: string; user: User; now: Date }) => string[]);
  /** An action is suppressed for a subject `after` so many useless runs (default 3), which fade by `halfLife` (`'7d'`). */
  experience?: false | { after?: number; halfLife?: Duration };
  /** How long a review may take (default `'24h'`), and the roles that answer it in place of the job's user. */
  review?: { ttl?: Duration; approvers?: string[] };
  /** Says in words what was found, in place of the plain list. */
  summarize?(report: Omit<Report, 'summary'> & { facts: Known<NoInfer<Facts>> }): string;
  /** Default all that it can use. It reads no messages, and takes `update_budget` only with a `budget` or an agent. */
  capabilities?: Exclude<InterventionKind, 'inject_message'>[];
}

/** Infers the facts that `args`, `observe` and `summarize` see. The result goes into a config's `agents`. */
export function definePlaybook<Facts extends Schemas>(playbook: Playbook<Facts>): Playbook {
  return playbook as Playbook;
}

export function isPlaybook(definition: object): definition is Playbook {
  return 'actions' in definition || 'hypotheses' in definition;
}
