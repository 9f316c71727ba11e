// The time zones for which each agent's Schedule fires: those of the users who follow the agent's own schedule.
import type { User } from '../../core/kernel/access/users.js';
import { ADMIN } from '../../core/kernel/base/ids.js';
import { lockAgents, type AgentRow } from '../kernel/agents/agents.js';
import { announce, WAKES } from '../kernel/base/changes.js';
import type { Sql } from '../kernel/base/database.js';
import { runsForUser } from './states.js';

interface ZoneChange {
  agent: AgentRow;
  zones: string[];
}

/** The agents whose stored zones are out of date, each with the zones that it should have. It reads every user. */
export async function findChangedZones(sql: Sql, all: AgentRow[]): Promise<ZoneChange[]> {
  const agents = all.filter(({ info }) => info.schedule);
  if (agents.length === 0) return [];
  const ids = agents.map(({ id }) => id);
  const shared = agents.filter(({ info }) => info.scope === 'instance').map(({ id }) => id);
  // A zone counts unless all its users have opted out. Those who turned passes off have no `due_at`, which has an index.
  const rows = await sql<{ id: string; zones: string[] }[]>`
    with totals as (
      select time_zone, count(*) as users, bool_or(id = ${ADMIN}) as has_admin from longwatch.users
      where not disabled and not is_leaving group by time_zone),
    opted_out as (
      select s.agent, u.time_zone, count(*) as users from longwatch.pass_states s join longwatch.users u on u.id = s.user_id
      where s.agent = any(${ids}::text[]) and (s.schedule is not null or (s.due_at is null and not s.enabled))
        and not u.disabled and not u.is_leaving group by s.agent, u.time_zone)
    select a.id, array_agg(t.time_zone) as zones from unnest(${ids}::text[]) a (id) cross join totals t
      left join opted_out o on o.agent = a.id and o.time_zone = t.time_zone
    where case when a.id = any(${shared}::text[]) then t.has_admin else t.users > coalesce(o.users, 0) end group by a.id`;
  const found = new Map(rows.map(({ id, zones }) => [id, zones.toSorted()]));
  return agents
    .map((agent) => ({ agent, zones: found.get(agent.id) ?? [] }))
    .filter(({ agent, zones }) => agent.scheduleZones?.join() !== zones.join());
}

/**
 * Stores these agents' zones, and has a worker update the Schedules of those that changed. Call it in a transaction, before
 * any pass state is locked. It locks nothing if no zone has changed.
 */
export async function refreshZones(sql: Sql, agents: AgentRow[]): Promise<void> {
  const ids = (await findChangedZones(sql, agents)).map(({ agent }) => agent.id);
  if (ids.length === 0) return;
  // Read again under the lock, so that a zone that another transaction has just added is kept.
  await storeZones(sql, await findChangedZones(sql, await lockAgents(sql, ids)));
}

/**
 * Like `refreshZones`, but only adds one user's zone, so its cost does not grow with the number of users. The workers'
 * periodic check drops the zones that nobody needs, and adds one that a concurrent change made this miss.
 */
export async function addZoneOf(
  sql: Sql,
  agents: AgentRow[],
  { id, timeZone }: Pick<User, 'id' | 'timeZone'>,
): Promise<void> {
  const lacksZone = (agent: AgentRow) =>
    agent.info.schedule && runsForUser(agent, id) && agent.scheduleZones?.includes(timeZone) === false;
  const ids = agents.filter(lacksZone).map((agent) => agent.id);
  if (ids.length === 0) return;
  const lacking = (await lockAgents(sql, ids)).filter(lacksZone);
  await storeZones(
    sql,
    lacking.map((agent) => ({ agent, zones: [...(agent.scheduleZones ?? []), timeZone].toSorted() })),
  );
}

async function storeZones(sql: Sql, changes: ZoneChange[]): Promise<void> {
  const zonesById = JSON.stringify(Object.fromEntries(changes.map(({ agent, zones }) => [agent.id, zones])));
  const outdated = changes.filter(mayChangeTimes).map(({ agent }) => agent.id);
  await sql`
    update longwatch.agents a set schedule_zones = array(select json_array_elements_text(c.value)),
      version = a.version + (a.id = any(${outdated}::text[]))::integer
    from json_each(${zonesById}::text::json) c where a.id = c.key`;
  if (outdated.length > 0) await announce(sql, WAKES);
}

/** An interval is the same in every zone, so for it only matters whether there is any. */
function mayChangeTimes({ agent: { info, scheduleZones }, zones }: ZoneChange): boolean {
  const isInterval = info.schedule && 'every' in info.schedule;
  return !isInterval || (scheduleZones?.length === 0) !== (zones.length === 0);
}
