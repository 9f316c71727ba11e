// Loads the values of an agent's settings. For an agent that declares none, nothing here makes a query.
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { SettingValues } from '../../core/kernel/agents/contexts.js';
import { whoseSchema } from '../../core/settings/contracts.js';
import {
  pinOf,
  resolvePinned,
  resolveSettings,
  settingsOf,
  type AgentSettings,
  type Resolved,
} from '../../core/settings/resolve.js';
import { noticeText } from '../../core/settings/status.js';
import type { Sql } from '../../store/kernel/base/database.js';
import type { JobRow } from '../../store/kernel/jobs/jobs.js';
import { findPin, logNoticeOnce, savePin } from '../../store/settings/jobs.js';
import { listValues, storedFor } from '../../store/settings/values.js';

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
  return resolveSettings(settings, storedFor(await listValues(sql, [agent], [userId]), userId));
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
  const holder = job.kind === 'investigation' ? job.id : callId;
  let pin = holder === undefined ? undefined : await findPin(sql, job.id, holder);
  if (!pin) {
    const present = await loadPresent(sql, settings, job);
    for (const whose of whoseSchema.options)
      for (const [name, problem] of Object.entries(present.problems[whose]))
        await logNoticeOnce(sql, job.id, noticeText(name, whose, problem));
    if (holder === undefined) return present.values;
    pin = await savePin(sql, job.id, holder, pinOf(settings, present));
  }
  const pinned = resolvePinned(settings, pin);
  for (const [name, problem] of Object.entries(pinned.problems.everyone))
    await logNoticeOnce(
      sql,
      job.id,
      `A deploy refuses the value that ${name} had, so its default is used: ${problem}.`,
    );
  return pinned.values;
}
