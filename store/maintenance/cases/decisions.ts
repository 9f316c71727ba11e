// The decisions on a case: select, defer, abandon and quiet. Each commits together with its record.
import type { CheckedDecision, Decided } from '../../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS } from '../../../core/maintenance/cases/cases.js';
import { toMs } from '../../../core/kernel/base/durations.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { digest, newId } from '../../../core/kernel/base/ids.js';
import { wellFormed } from '../../../core/kernel/base/json.js';
import type { Via } from '../../../core/kernel/jobs/log.js';
import type { AdoptionReceipt } from '../../../core/orientation/orientation.js';
import { hasPasses } from '../../../core/passes/settings.js';
import { listAgents, requireAgent } from '../../kernel/agents/agents.js';
import { runsForUser, wake } from '../../passes/states.js';
import { addRecord, findRecordByRequest, showRecord, type NewRecord, type RecordRow } from './records.js';
import { changeCase, lockCases, requireCase, type CaseRow } from './rows.js';
import { showCase } from './views.js';
import type { Database, Sql } from '../../kernel/base/database.js';
import { transact } from '../../kernel/base/transactions.js';
import { insertIntervention, type InterventionRow } from '../../kernel/jobs/interventions.js';
import { lockJob, type JobRow } from '../../kernel/jobs/jobs.js';

export interface Decider {
  userId: string;
  isAdmin?: boolean;
  /** Set when an agent decides. An agent may decide only on its own cases. */
  job?: JobRow;
  via: Via;
  /** Adopts the orientation that goes with a selection. */
  adopt?(sql: Sql): Promise<AdoptionReceipt>;
}

interface Outcome {
  record: RecordRow;
  row?: CaseRow;
  /** The cancel for the job that held an abandoned case. The reconciler signals it if the caller does not. */
  cancel?: InterventionRow;
}

type Result = Pick<Outcome, 'cancel'> & { decided: Decided };
type Stamp = Omit<NewRecord, 'type'>;

export async function decide(db: Database, decider: Decider, decision: CheckedDecision): Promise<Result> {
  for (;;) {
    const outcome = await transact(db, (sql) => tryToDecide(sql, decider, decision));
    if (!outcome) continue;
    const { record, row, cancel } = outcome;
    return { decided: { record: showRecord(record), case: row ? await showCase(db, row, decider) : null }, cancel };
  }
}

/** Returns undefined if the case's holder changed before the case was locked. The caller then retries. */
async function tryToDecide(sql: Sql, decider: Decider, decision: CheckedDecision): Promise<Outcome | undefined> {
  const { userId, job } = decider;
  const read = (id: string) => requireCase(sql, { userId, agent: job?.agent }, id);
  // A job must be locked before a case, so the holder is read first and checked again below.
  const heldBy = decision.decision === 'abandon' ? (await read(decision.case)).heldBy : null;
  const holder = heldBy ? await lockJob(sql, heldBy) : undefined;
  await lockCases(sql, userId);

  const stamp = stampOf(decider, decision);
  const earlier = stamp.requestId ? await findRecordByRequest(sql, userId, stamp.requestId) : undefined;
  if (earlier && earlier.requestHash !== stamp.requestHash) {
    const message = `the id ${decision.id} belongs to a different decision. Send this one with a new id.`;
    throw new LongwatchError('request_conflict', message);
  }
  if (earlier) return { record: earlier, row: earlier.caseId ? await read(earlier.caseId) : undefined };
  if (decision.decision === 'quiet') return { record: await quiet(sql, { agent: decision.agent, userId }, stamp) };

  const row = await read(decision.case);
  requireAllowed(row, decision.decision);
  if (job && decision.decision === 'abandon' && (row.status === 'in_progress' || row.kind === 'regression'))
    throw new LongwatchError(
      'decision_refused',
      'only a person may abandon a regression, or a case under repair. Leave it.',
    );
  if (decision.decision === 'select') return { row, record: await select(sql, row, stamp, decider) };
  if (decision.decision === 'defer') return { row, record: await defer(sql, row, stamp, decision.until) };
  if (row.heldBy !== heldBy) return undefined;
  await changeCase(sql, row, { status: 'cancelled', deferredUntil: null, closedAt: new Date() });
  const record = await addRecord(sql, row, { type: 'abandoned', ...stamp });
  return { row, record, cancel: holder && (await cancelHolder(sql, holder, record, decider.via)) };
}

function stampOf({ userId, job }: Decider, decision: CheckedDecision): Stamp {
  const actor = job ? '(agent)' : userId;
  return {
    actor,
    jobId: job?.id,
    reason: decision.reason,
    // The actor is a prefix, so that an id chosen by a person cannot collide with a tool call's id.
    requestId: decision.id && `${actor} ${decision.id}`,
    requestHash: digest(wellFormed(decision)),
  };
}

function requireAllowed({ id, status, heldBy, closedAt }: CaseRow, decision: 'select' | 'defer' | 'abandon'): void {
  if (closedAt) {
    const message = `${id} is ${status}, and takes no more decisions. If the fault comes back, a new case opens.`;
    throw new LongwatchError('decision_refused', message);
  }
  if (status === 'in_progress' && decision !== 'abandon')
    throw new LongwatchError('decision_refused', `${heldBy} is working on ${id}. Wait for it, or abandon the case.`);
}

async function select(sql: Sql, row: CaseRow, stamp: Stamp, decider: Decider): Promise<RecordRow> {
  const orientation = await decider.adopt?.(sql);
  const record = await addRecord(sql, row, { type: 'selected', ...stamp, orientation });
  const ready: Partial<CaseRow> = { readiness: 'ready', missing: [], lacksChecks: null };
  await changeCase(sql, row, { ...ready, status: 'selected', selectedAt: record.at, deferredUntil: null });
  await wakeMaintainers(sql, row);
  return record;
}

/** The deadline is stored in a column, not a timer, so it survives any downtime. */
async function defer(sql: Sql, row: CaseRow, stamp: Stamp, deadline: string): Promise<RecordRow> {
  const now = Date.now();
  const until = new Date(deadline.includes(':') ? deadline : now + toMs(deadline));
  if (!(until.getTime() > now && until.getTime() <= now + toMs(CASE_LIMITS.deferral))) {
    const message = `until: must be in the next ${CASE_LIMITS.deferral}. Correct it, or abandon the case.`;
    throw new LongwatchError('invalid_request', message);
  }
  await changeCase(sql, row, { status: 'deferred', deferredUntil: until, selectedAt: null });
  return addRecord(sql, row, { type: 'deferred', ...stamp, until });
}

async function cancelHolder(sql: Sql, job: JobRow, record: RecordRow, via: Via): Promise<InterventionRow | undefined> {
  if (job.ending) return undefined;
  const reason = `Its case, ${record.caseId}, was abandoned${record.reason ? `: ${record.reason}` : '.'}`;
  const payload = { kind: 'cancel', reason };
  const ref = newId('cmd');
  return insertIntervention(sql, job, { ref, id: ref, payload, issuedBy: record.actor, via });
}

/** Marks the agent's ready cases as not ready. A running attempt continues, but its case is not ready afterwards. */
async function quiet(sql: Sql, about: Pick<CaseRow, 'agent' | 'userId'>, stamp: Stamp): Promise<RecordRow> {
  const live = await sql<CaseRow[]>`
    select * from longwatch.cases where user_id = ${about.userId} and agent = ${about.agent} and closed_at is null order by seq`;
  if (live.length === 0) await requireMaintained(sql, about.agent);
  for (const row of live.filter(({ readiness }) => readiness === 'ready')) {
    const status = row.status === 'selected' ? 'open' : row.status;
    await changeCase(sql, row, { status, readiness: 'gathering', readyFrom: row.occurrences + 1, selectedAt: null });
    await addRecord(sql, row, { type: 'quieted', ...stamp, requestId: null });
  }
  return addRecord(sql, about, { type: 'quieted', ...stamp });
}

async function requireMaintained(sql: Sql, id: string): Promise<void> {
  if (!(await requireAgent(sql, id)).info.maintenance)
    throw new LongwatchError('decision_refused', `${id} has no frontier. Set \`maintenance: true\` in its definition.`);
}

type Due = Pick<CaseRow, 'id' | 'userId'>;

/** Includes the cases of agents that are no longer in any config, which belong to no task queue. */
export async function listDueDeferrals(sql: Sql, taskQueue: string, limit: number): Promise<Due[]> {
  return sql<Due[]>`
    select c.id, c.user_id from longwatch.cases c left join longwatch.agents a on a.id = c.agent
    where c.status = 'deferred' and c.deferred_until <= now() and coalesce(a.task_queue, ${taskQueue}) = ${taskQueue}
    order by c.deferred_until limit ${limit}`;
}

export async function reopenDeferredCase(db: Database, { id, userId }: Due): Promise<void> {
  await transact(db, async (sql) => {
    await lockCases(sql, userId);
    // Another worker may have reopened the case, or someone may have made a new decision on it.
    const [row] = await sql<CaseRow[]>`
      select * from longwatch.cases where id = ${id} and status = 'deferred' and deferred_until <= now()`;
    if (!row) return;
    await addRecord(sql, row, { type: 'returned', actor: '(timer)', until: row.deferredUntil });
    await changeCase(sql, row, { status: 'open', deferredUntil: null });
    await wakeMaintainers(sql, row);
  });
}

async function wakeMaintainers(sql: Sql, { agent, userId }: CaseRow): Promise<void> {
  for (const each of await listAgents(sql)) {
    if (each.info.maintains?.includes(agent) && hasPasses(each.info) && runsForUser(each, userId))
      await wake(sql, each.id, [userId]);
  }
}
