import { digest } from '../../../core/kernel/base/ids.js';
import { interventionSchema, type Verdict } from '../../../core/kernel/jobs/interventions.js';
import { LIMITS } from '../../../core/kernel/base/limits.js';
import { questionsOf } from '../../../core/kernel/calls/questions.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { findApproval, isTooLate } from './approvals.js';
import type { Sql } from '../base/database.js';
import { update } from '../base/update.js';

interface ReceivedCommand {
  jobId: string;
  payload: unknown;
  issuedBy: string | null;
  receivedAt: Date;
}

/** Stores an answer that came after its question expired or its job ended. Returns the verdict, marked as stranded if so. */
export async function keepIfStranded(sql: Sql, sent: ReceivedCommand, verdict: Verdict): Promise<Verdict> {
  if (verdict.outcome === 'applied' || verdict.code === 'id_reused') return verdict;
  const command = interventionSchema.safeParse(sent.payload).data;
  if (command?.kind !== 'respond_to_approval' || !command.answers) return verdict;
  const approval = await findApproval(sql, sent.jobId, command.approvalId);
  if (approval?.kind !== 'question' || (command.argsHash ?? approval.argsHash) !== approval.argsHash) return verdict;
  if (approval.status !== 'cancelled' && !isTooLate(approval, sent.receivedAt)) return verdict;

  // The audit record keeps the full answer, so this copy can be shortened.
  const cut = (text: string) => shorten(text, LIMITS.answerChars);
  const ids = questionsOf(approval.args).map(({ id }) => id);
  const given = Object.entries(command.answers).filter(([id]) => ids.includes(id));
  if (given.length === 0) return verdict;
  const late = {
    answers: Object.fromEntries(
      given.map(([id, answer]) => [id, Array.isArray(answer) ? answer.slice(0, 12).map(cut) : cut(answer)]),
    ),
    note: command.note === undefined ? null : cut(command.note),
    by: sent.issuedBy,
    at: sent.receivedAt.toISOString(),
  };
  const others = (approval.stranded ?? []).filter((earlier) => digest({ ...earlier, at: late.at }) !== digest(late));
  await update(sql, 'approvals', approval, { stranded: [...others, late].slice(-LIMITS.strandedPerQuestion) });
  return {
    ...verdict,
    stranded: true,
    detail: `${verdict.detail} The answer is kept as stranded, and the model will not get it.`,
  };
}
