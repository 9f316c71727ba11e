// Loads the values of an agent's settings. For an agent that declares none, nothing here makes a query.
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { SettingValues } from '../../core/kernel/agents/contexts.js';
import { whoseSchema } from '../../core/settings/contracts.js';
import { resolveSettings, settingsOf, type AgentSettings, type Resolved } from '../../core/settings/resolve.js';
import { noticeText, problemsOf } from '../../core/settings/status.js';
import type { Sql } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { findPin, logNoticeOnce, savePin } from '../../store/settings/jobs.js';
import { listValues, storedFor } from '../../store/settings/values.js';
import { pinOf, resolvePinned } from './pins.js';

/** Gives the present values for any of these users, from one query. With null, it gives those for everyone. */
export async function loadSettingsOf(
  sql: Sql,
  agent: ReadyAgent,
  userIds: string[],
): Promise<(userId: string | null) => SettingValues> {
  const settings = settingsOf(agent);
  if (!settings) return () => ({});
  const rows = await listValues(sql, [agent.info.id], userIds);
  return (userId) => resolveSettings(settings, storedFor(rows, userId)).values;
}

export async function loadPresent(sql: Sql, settings: AgentSettings, { agent, userId }: JobRow): Promise<Resolved> {
  const rows = await listValues(sql, [agent], [userId]);
  const resolved = resolveSettings(settings, storedFor(rows, userId));
  for (const row of rows)
    if (row.isStuck) resolved.problems[row.userId === null ? 'everyone' : 'mine'] = problemsOf(row);
  return resolved;
}

/**
 * The values for one of a job's functions or calls. An investigation keeps those that it began with, so that all its evidence
 * is measured alike. So does the call `callId`, so that it runs with those that its approver's preview was made with.
 */
export async function loadJobSettings(
  sql: Sql,
  agent: ReadyAgent,
  job: JobRow,
  callId?: string,
): Promise<SettingValues> {
  const settings = settingsOf(agent);
  if (!settings) return {};
  const present = async () => {
    const resolved = await loadPresent(sql, settings, job);
    for (const whose of whoseSchema.options)
      for (const [name, problem] of Object.entries(resolved.problems[whose]))
        await logNoticeOnce(sql, job.id, noticeText(name, whose, problem));
    return resolved;
  };
  const pinned = async (holder: string, load: () => Promise<Resolved>) => {
    const pin =
      (await findPin(sql, job.id, holder)) ?? (await savePin(sql, job.id, holder, pinOf(settings, await load())));
    const resolved = resolvePinned(settings, pin);
    for (const name of resolved.changed)
      await logNoticeOnce(sql, job.id, `After a deploy, the setting ${name} cannot keep the value that it had.`);
    return resolved;
  };
  // An investigation's call has a pin of its own too, since a deploy may have changed the values before it was made.
  const ofJob = job.kind === 'investigation' ? () => pinned(job.id, present) : present;
  return (await (callId === undefined ? ofJob() : pinned(callId, ofJob))).values;
}
