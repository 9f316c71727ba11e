import type { SettingsStatus } from '../../core/settings/contracts.js';
import { settingsStatus } from '../../core/settings/status.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';
import { listValues } from '../../store/settings/values.js';
import type { Caller } from '../kernel/base/backend.js';

/** Gives the caller's view of the settings of any of these agents, from one query. */
export async function readSettings(
  { backend, user }: Caller,
  agents: AgentRow[],
): Promise<(agent: AgentRow) => SettingsStatus> {
  const ids = agents.map(({ id }) => id);
  const rows = await listValues(backend.db, ids, [user.id]);
  return ({ id, info }) => {
    const rowOf = (userId: string | null) => rows.find((row) => row.agent === id && row.userId === userId);
    return settingsStatus(info.declaredSettings ?? [], { everyone: rowOf(null), mine: rowOf(user.id) });
  };
}
