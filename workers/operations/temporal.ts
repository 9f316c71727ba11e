import { Client, Connection, ScheduleNotFoundError } from '@temporalio/client';
import { callTemporal, checkTemporal, grpcCodeOf, temporalUnreachable } from '../../client/kernel/base/backend.js';
import type { Temporal } from '../../client/kernel/base/backend.js';
import { wrongNamespace } from '../../client/kernel/base/namespaces.js';
import { findTemporalSettings, type ServerOptions } from '../../client/kernel/base/servers.js';
import type { ReadyConfig } from '../../core/kernel/agents/config.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { SEARCH_ATTRIBUTES } from '../../core/kernel/jobs/protocol.js';
import { scheduleId } from '../../core/passes/schedules.js';
import { hasPasses } from '../../core/passes/settings.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';
import { listNamespacesInUse } from '../../store/kernel/jobs/namespaces.js';
import { readDatabase } from './database.js';
import {
  failure,
  ok,
  runCheck,
  skipped,
  warning,
  type CheckResult,
  type CheckResults,
  type Finding,
} from './findings.js';
import {
  describeConfigs,
  diagnoseConfigOnDisk,
  diagnoseWorkers,
  POLLED_WITHIN_SECONDS,
  readDeployment,
} from './workers.js';

const [INVALID_ARGUMENT, NOT_FOUND] = [3, 5];
const WORKFLOW_TASKS = 1;

/** Awaits `published` only after contacting Temporal, so that the timeouts overlap when both servers are down. */
export async function checkTemporalServer(
  options: ServerOptions,
  taskQueue: string | undefined,
  published: Promise<AgentRow[] | undefined>,
  onDisk?: ReadyConfig,
): Promise<Finding[]> {
  let connection: Connection | undefined;
  let reached: Temporal | undefined;
  const findings = await runCheck('temporal', async () => {
    const settings = findTemporalSettings(options);
    const where = `${settings.connection.address}, namespace ${settings.namespace}`;
    try {
      connection = Connection.lazy({ ...settings.connection, interceptors: [] });
      const server = { temporal: new Client({ connection, namespace: settings.namespace }), settings };
      await checkTemporal(server);
      reached = server;
      return ok(where);
    } catch (error) {
      if (grpcCodeOf(error) !== NOT_FOUND)
        throw error instanceof LongwatchError ? error : temporalUnreachable(settings, error);
      return failure('namespace_missing', `Temporal has no ${where}.`, 'Create it, or correct TEMPORAL_NAMESPACE.');
    }
  });

  if (reached) {
    const [server, agents] = [reached, await published];
    const ours = agents?.filter((agent) => !taskQueue || agent.taskQueue === taskQueue);
    const queues = taskQueue ? [taskQueue] : [...new Set(ours?.map((agent) => agent.taskQueue))];
    const checkQueue = async (queue: string) => {
      const deployment = agents && (await readDeployment(options, queue));
      return [
        ...diagnoseWorkers(queue, await listPollers(server, queue), deployment),
        ...(onDisk && deployment ? diagnoseConfigOnDisk(onDisk, deployment) : []),
      ];
    };
    const more = await Promise.all([
      runCheck('namespace', () =>
        agents ? checkNamespace(options, server, queues) : skipped('this needs the current schema.'),
      ),
      runCheck('search_attributes', () => checkSearchAttributes(server)),
      runCheck('workers', async () =>
        queues.length > 0
          ? (await Promise.all(queues.map(checkQueue))).flat()
          : skipped('neither a config nor the database names a task queue.'),
      ),
      runCheck('configs', async () =>
        agents ? (await Promise.all(queues.map((queue) => describeConfigs(options, queue)))).flat() : [],
      ),
      runCheck('schedules', () => (ours ? checkSchedules(server, ours) : skipped('this needs the current schema.'))),
    ]);
    findings.push(...more.flat());
  }
  await connection?.close();
  return findings;
}

async function checkNamespace(options: ServerOptions, server: Temporal, queues: string[]): Promise<CheckResult> {
  const [namespaceId, used] = await Promise.all([checkTemporal(server), readDatabase(options, listNamespacesInUse)]);
  const other = used.find((each) => queues.includes(each.taskQueue) && each.namespaceId !== namespaceId);
  if (other) throw wrongNamespace(server, other);
  return ok('no live worker uses another Temporal namespace');
}

async function checkSearchAttributes(server: Temporal): Promise<CheckResult> {
  const names = Object.values(SEARCH_ATTRIBUTES);
  try {
    await callTemporal(server, ({ workflow }) => workflow.count(names.map((name) => `${name} = ''`).join(' AND ')));
    return ok(names.join(', '));
  } catch (error) {
    if (grpcCodeOf(error) !== INVALID_ARGUMENT) throw error;
    return warning(
      'search_attributes_missing',
      "jobs run, but Temporal's UI cannot filter them.",
      `Add ${names.join(', ')} to the namespace as Keyword. A worker adds them at start-up, if it has permission.`,
    );
  }
}

async function listPollers(server: Temporal, name: string): Promise<string[]> {
  const request = { namespace: server.settings.namespace, taskQueue: { name }, taskQueueType: WORKFLOW_TASKS };
  const { pollers } = await callTemporal(server, ({ workflowService }) => workflowService.describeTaskQueue(request));
  const since = Date.now() / 1000 - POLLED_WITHIN_SECONDS;
  const recent = pollers.filter(({ lastAccessTime }) => Number(lastAccessTime?.seconds) >= since);
  return recent.map(({ identity }) => identity ?? '');
}

async function checkSchedules(server: Temporal, agents: AgentRow[]): Promise<CheckResults> {
  const scheduled = agents.filter(({ info }) => hasPasses(info));
  const problems = (await Promise.all(scheduled.map((agent) => checkSchedule(server, agent)))).flat();
  return problems.length > 0 ? problems : ok(`${scheduled.length} wanted, and none is missing or paused`);
}

async function checkSchedule(server: Temporal, { id, taskQueue, suspension }: AgentRow): Promise<CheckResult[]> {
  try {
    const name = scheduleId(taskQueue, id);
    const { state } = await callTemporal(server, ({ schedule }) => schedule.getHandle(name).describe());
    const enable = `\`longwatch agents enable ${id}\``;
    if (!state.paused) return [];
    return suspension
      ? [warning('agent_suspended', `${id} kept failing with ${suspension.code}.`, `Fix that, then run ${enable}.`)]
      : [warning('schedule_paused', `${id} starts no passes.`, `If that is not intended, run ${enable}.`)];
  } catch (error) {
    if (!(error instanceof ScheduleNotFoundError)) throw error;
    return [
      failure(
        'schedule_missing',
        `${id} has no Schedule, and starts no passes.`,
        'A running worker creates it within a minute. Start one if there is none.',
      ),
    ];
  }
}
