// The settings' part of changing an agent: `checkPatch` before the transaction, and `storePatch` inside it.
import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import { asStored, findUnstorable, type JsonObject } from '../../core/kernel/base/json.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { shorten } from '../../core/kernel/base/text.js';
import { checkSize } from '../../core/kernel/base/validation.js';
import type { SettingsPatch, StoredValues, Whose } from '../../core/settings/contracts.js';
import { checkAgainstJsonSchemas } from '../../core/settings/declared.js';
import { applyPatch, differences, valuesSetBy, type Patch } from '../../core/settings/patches.js';
import { findAgent, type AgentRow } from '../../store/kernel/agents/agents.js';
import { listWorkers } from '../../store/kernel/agents/workers.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { recordChanges } from '../../store/settings/history.js';
import { deleteProposal, findAnswer, insertProposal } from '../../store/settings/proposals.js';
import { listValues, saveValues, storedFor } from '../../store/settings/values.js';
import type { Caller } from '../kernel/base/backend.js';

/** Two of a worker's rounds, since NOTIFY may not reach it, and time to answer. */
const WORKER_ANSWER_MS = 5000;

export interface CheckedPatch {
  agent: string;
  /** Null for everyone. */
  userId: string | null;
  changedBy: string;
  patch: Patch;
}

/** Throws unless the caller's new values fit. It may wait for a worker, so call it outside any transaction. */
export async function checkPatch(
  caller: Caller,
  agent: AgentRow,
  whose: Whose,
  given: SettingsPatch,
): Promise<CheckedPatch> {
  const userId = whose === 'mine' ? caller.user.id : null;
  const patch = asPatch(given);
  const rows = await listValues(caller.backend.db, [agent.id], [caller.user.id]);
  const stored = storedFor(rows, userId);
  refuseOtherNames(agent, whose, patch, stored[whose]);

  const checked = { agent: agent.id, userId, changedBy: caller.user.id, patch };
  const values = valuesSetBy(patch);
  // A reset is always possible, so that nobody is stuck with a value.
  if (Object.keys(values).length === 0) return checked;
  const proposed = { ...stored, [whose]: withinLimit(applyPatch(stored[whose], patch)) };
  const answer = await askWorker(caller, agent, proposed);
  const found = answer?.[whose] ?? checkAgainstJsonSchemas(agent.info.declaredSettings ?? [], values);
  // A stored value that did not fit before must not block a change to another.
  const known = rows.find((row) => row.userId === userId)?.problems ?? {};
  const isNew = (name: string) => Object.hasOwn(values, name) || (!Object.hasOwn(known, name) && declares(agent, name));
  refuse(Object.entries(found).filter(([name]) => isNew(name)));
  return checked;
}

/** Applies the patch to the values as they are under the agent's lock, so that a change to another field is not lost. */
export async function storePatch(sql: Sql, { agent, userId, changedBy, patch }: CheckedPatch): Promise<void> {
  await findAgent(sql, agent, { lock: true });
  const before = (await listValues(sql, [agent], [changedBy])).find((row) => row.userId === userId);
  const values = withinLimit(applyPatch(before?.values ?? {}, patch));
  const changes = differences(before?.values ?? {}, values);
  if (changes.length === 0) return;
  const problems = Object.entries(before?.problems ?? {}).filter(([name]) => patch && !Object.hasOwn(patch, name));
  await saveValues(sql, { agent, userId, values, problems: Object.fromEntries(problems) });
  await recordChanges(sql, { agent, userId }, changedBy, changes);
}

function asPatch(given: SettingsPatch): Patch {
  checkSize(given);
  const path = findUnstorable(given, 'settings');
  if (path) throw invalidRequest(`${shorten(path, 200)}: must be plain JSON. Correct it and try again.`);
  return given && (asStored(given) as JsonObject);
}

function declares({ info }: AgentRow, name: string): boolean {
  return info.declaredSettings?.some((each) => each.name === name) ?? false;
}

/** A stored value may be reset even if its setting is gone, or is no longer the user's. */
function refuseOtherNames(agent: AgentRow, whose: Whose, patch: Patch, stored: JsonObject): void {
  const { id, info } = agent;
  const declared = info.declaredSettings ?? [];
  const names = Object.keys(patch ?? {}).filter((name) => patch?.[name] !== null || !Object.hasOwn(stored, name));
  const choices =
    declared.length > 0 ? `its settings are ${declared.map(({ name }) => name).join(', ')}` : 'it has none';
  refuse(names.filter((name) => !declares(agent, name)).map((name) => [name, `${id} has no such setting; ${choices}`]));

  const forbidden = declared.find(({ name, perUser }) => whose === 'mine' && !perUser && names.includes(name));
  if (!forbidden) return;
  const message = `settings.${forbidden.name}: has one value for everyone. An admin can change it, without --mine.`;
  throw new LongwatchError('forbidden', message);
}

/** The error's `details` have each problem under its path, so that a form can show it beside its field. */
function refuse(problems: [name: string, problem: string][]): void {
  if (problems.length === 0) return;
  const paths = problems
    .slice(0, LIMITS.settingsPerAgent)
    .map(([name, problem]) => [`settings.${shorten(name, 100)}`, problem] as const);
  const lines = paths.slice(0, 5).map(([path, problem]) => `${path}: ${shorten(problem, 600)}`);
  throw invalidRequest(`${lines.join('; ')}. Nothing was changed. Correct it and try again.`, {
    details: Object.fromEntries(paths),
  });
}

function withinLimit(values: JsonObject): JsonObject {
  if (Buffer.byteLength(JSON.stringify(values)) <= LIMITS.settingsBytes) return values;
  const message = `settings: together, the values would be over ${LIMITS.settingsBytes / 1024} KiB. Shorten them, or keep long text in a note.`;
  throw new LongwatchError('too_large', message);
}

/** Undefined if no worker that runs the agent's config takes the values in time. */
async function askWorker({ backend, user }: Caller, agent: AgentRow, proposed: StoredValues) {
  const { db, changes } = backend;
  const workers = await listWorkers(db, agent.taskQueue);
  if (!workers.some(({ status, configId }) => status === 'live' && configId === agent.configId)) return undefined;
  const id = await insertProposal(db, agent.id, user.id, proposed);
  const answer = await changes.poll(id, AbortSignal.timeout(WORKER_ANSWER_MS), () => findAnswer(db, id));
  const wasTaken = await deleteProposal(db, id);
  if (answer || !wasTaken) return answer;
  // These values may be what stopped the worker. Once stored, they would stop every worker that reads them.
  throw invalidRequest(
    "settings: a worker began to check the values, and did not finish. Nothing was changed. Try again, and if this repeats, see the worker's log.",
  );
}
