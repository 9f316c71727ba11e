import { z } from 'zod';
import { budgetSchema } from './budgets.js';
import { digest, foreignId } from '../base/ids.js';
import { asStored, findUnstorable, isRecord } from '../base/json.js';
import { answersSchema } from '../calls/questions.js';
import { describeIssues, plainErrors } from '../base/validation.js';

export const INTERVENTION_KINDS = [
  'inject_message',
  'cancel',
  'pause_resume',
  'update_budget',
  'respond_to_approval',
] as const;
export type InterventionKind = (typeof INTERVENTION_KINDS)[number];

const envelope = {
  id: foreignId.optional(),
  runId: foreignId.optional(),
  attempt: z.int().positive().optional(),
  turn: z.int().nonnegative().optional(),
  issuedBy: z.string().max(255).optional(),
  issuedAt: z.string().max(255).optional(),
};

// Strict, because a misspelt `args` or `argsHash` that was dropped would approve something other than what was meant.
export const interventionSchema = z.discriminatedUnion(
  'kind',
  [
    z.strictObject({
      ...envelope,
      kind: z.literal('inject_message'),
      text: z.string().regex(/\S/, 'must not be empty'),
      priority: z.enum(['normal', 'interrupt']).default('normal'),
    }),
    z.strictObject({ ...envelope, kind: z.literal('cancel'), reason: z.string().optional() }),
    z.strictObject({ ...envelope, kind: z.literal('pause_resume'), paused: z.boolean() }),
    z
      .strictObject({ ...envelope, kind: z.literal('update_budget'), ...budgetSchema.shape })
      .refine((command) => Object.keys(budgetOf(command)).length > 0, {
        error: 'give at least one of maxTurns, maxTokens, maxCostUsd and maxWorkTime',
      }),
    z.strictObject({
      ...envelope,
      kind: z.literal('respond_to_approval'),
      approvalId: foreignId,
      decision: z.enum(['approve', 'deny']),
      argsHash: z.string().optional(),
      args: z.record(z.string(), z.unknown()).optional(),
      answers: answersSchema.optional(),
      always: z
        .union(
          [z.boolean(), z.strictObject({ vary: z.array(z.string()) }), z.strictObject({ offer: z.string() })],
          'must be true, { offer: id } or { vary: [argument, …] }',
        )
        .optional(),
      note: z.string().optional(),
    }),
  ],
  { error: `must be an object whose kind is one of ${INTERVENTION_KINDS.join(', ')}` },
);

/** A command to a live job, as its sender writes it. */
export type Intervention = z.input<typeof interventionSchema>;
export type Command<Kind = InterventionKind> = Extract<z.output<typeof interventionSchema>, { kind: Kind }>;

export function budgetOf(command: object): z.infer<typeof budgetSchema> {
  const limits = Object.entries(command).filter(([key, value]) => key in budgetSchema.shape && value !== undefined);
  return Object.fromEntries(limits);
}

export const outcomeSchema = z.object({
  id: z.string(),
  outcome: z.enum(['applied', 'capability_not_supported', 'stale_target', 'rejected', 'pending']),
  code: z.string().optional(),
  primitive: z.string().optional(),
  detail: z.string().optional(),
  stranded: z.literal(true).optional().describe('It answered a question too late, and is kept with that question'),
});
export type Outcome = z.infer<typeof outcomeSchema>;
export type Verdict = Omit<Outcome, 'id'>;

export const APPLIED: Verdict = { outcome: 'applied' };

export function rejected(code: string, detail: string): Verdict {
  return { outcome: 'rejected', code, detail };
}

export function stale(code: string, detail: string): Verdict {
  return { outcome: 'stale_target', code, detail };
}

/** The id that a sender gave, even in a command that is otherwise malformed. */
export function idOf(payload: unknown): string | undefined {
  return isRecord(payload) ? foreignId.safeParse(payload.id).data : undefined;
}

/** Whether two payloads ask for the same thing, ignoring their id, sender and target. */
export function isSameCommand(one: unknown, other: unknown): boolean {
  const essence = (payload: unknown) => {
    const command = asStored(interventionSchema.safeParse(payload, { error: plainErrors }).data ?? {});
    return digest(Object.fromEntries(Object.entries(command).filter(([key]) => !(key in envelope))));
  };
  return essence(one) === essence(other);
}

export interface Addressee {
  /** Why the job takes no more commands, if it does not. */
  over: string | undefined;
  capabilities: readonly InterventionKind[];
  runId: string | null;
  attempt: number;
  /** The runs that Temporal lost just before this attempt, one for each earlier attempt. Commands to them still count. */
  lostRunIds?: readonly string[];
  /** Known to the workflow only. */
  turn?: number;
}

/** The checks that every kind shares. The client makes them before it signals, and the job makes them again. */
export function validateCommand(
  payload: unknown,
  job: Addressee,
  needsTarget: boolean,
): { command: Command } | Verdict {
  const parsed = interventionSchema.safeParse(payload);
  if (!parsed.success) return rejected('malformed', `${describeIssues(parsed.error)}.`);
  const command = parsed.data;
  const unstorable = findUnstorable(command, 'command');
  if (unstorable) return rejected('malformed', `${unstorable} is not plain JSON.`);
  if (needsTarget && (command.runId === undefined || command.attempt === undefined)) {
    return rejected(
      'malformed',
      "a signal or an Update needs runId and attempt. The workflow's current details have both.",
    );
  }
  if (job.over) return stale('finished', job.over);
  if (!job.capabilities.includes(command.kind)) {
    const detail = `this agent does not take ${command.kind}. It takes ${job.capabilities.join(', ') || 'no interventions'}.`;
    return { outcome: 'capability_not_supported', primitive: command.kind, detail };
  }
  const { lostRunIds = [] } = job;
  if (command.runId !== undefined && command.runId !== job.runId && !lostRunIds.includes(command.runId)) {
    return stale('run_superseded', `run id ${command.runId} is superseded; the job is on run ${job.runId}.`);
  }
  if (
    command.attempt !== undefined &&
    (command.attempt > job.attempt || command.attempt < job.attempt - lostRunIds.length)
  ) {
    const detail = `attempt ${command.attempt} is superseded; the job is on attempt ${job.attempt}.`;
    return stale('attempt_superseded', detail);
  }
  if (command.turn !== undefined && job.turn !== undefined && command.turn !== job.turn) {
    return stale('turn_superseded', `turn ${command.turn} is superseded; the job is on turn ${job.turn}.`);
  }
  return { command };
}
