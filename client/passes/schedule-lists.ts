// Asks Temporal about many Schedules at once. Its lists lag a little behind, so they only say which ones to look at.
import { scheduleId } from '../../core/passes/schedules.js';
import { hasPasses } from '../../core/passes/settings.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';
import { callTemporal, grpcCodeOf, type Backend } from '../kernel/base/backend.js';

/** Up to this many Schedules are described one by one, which is exact. */
const FEW = 5;
/** gRPC's INVALID_ARGUMENT and UNIMPLEMENTED. */
const UNSUPPORTED_CODES = new Set<number | undefined>([3, 12]);
const PAUSED = 'TemporalSchedulePaused = true';

/** The ids of the namespace's Schedules that match the query. */
export function listScheduleIds(backend: Backend, query = ''): Promise<Set<string>> {
  return callTemporal(backend, async ({ workflowService, options: { namespace } }) => {
    const ids = new Set<string>();
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await workflowService.listSchedules({ namespace, query, maximumPageSize: 1000, nextPageToken });
      for (const each of page.schedules) ids.add(each.scheduleId ?? '');
      nextPageToken = page.nextPageToken;
    } while (nextPageToken.length > 0);
    return ids;
  });
}

/** The agents that someone may have paused or resumed in Temporal since their rows were stored. */
export async function findPossiblePauses(backend: Backend, all: AgentRow[]): Promise<AgentRow[]> {
  const agents = all.filter(({ info }) => hasPasses(info));
  if (agents.length <= FEW) return agents;
  const paused = await backend.scheduleLists
    .read(PAUSED, () => listScheduleIds(backend, PAUSED))
    .catch((error: unknown) => {
      // If the server does not support this query, every agent is returned, and the caller describes each Schedule.
      if (UNSUPPORTED_CODES.has(grpcCodeOf(error))) return undefined;
      throw error;
    });
  return agents.filter((agent) => paused?.has(scheduleId(agent.taskQueue, agent.id)) !== agent.paused);
}
