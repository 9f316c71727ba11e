import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { scheduleId } from '../../dist/core/passes/schedules.js';
import { report } from '../report.js';
import { SETTINGS } from '../settings.js';
import type { Dev } from '../stack.js';
import { countActions, totalOf, type Actions } from './count.js';
import { metered } from './meter.js';

const INSTALLATION = 'actions';
const DAY_SECONDS = 86_400;
/** Longer than the slowest of a worker's periodic calls to Temporal takes to come round. */
const SLOW_MODEL_SECONDS = 65;

type Stack = Dev & { temporal: Client };

async function actionsOf({ temporal }: Stack, workflowId: string, runId?: string): Promise<Actions> {
  const handle = temporal.workflow.getHandle(workflowId, runId);
  await handle.result();
  return countActions(await handle.fetchHistory());
}

/** Runs a job that has a turn for each word of `script`, and approves whatever it asks. */
async function runJob(stack: Stack, agent: string, script: string[]): Promise<Actions> {
  const { client } = stack;
  const { id } = await client.startJob({ agent, prompt: script.join(' ') || '0' });
  while (!(await client.waitForJob(id, { orParked: true })).endedAt) {
    // A person answers after the workflow has come to rest, so that the answer gets a workflow task of its own.
    await sleep(500);
    for (const { id: approvalId } of (await client.listApprovals({ job: id, status: 'pending' })).items)
      await stack.intervene(id, { kind: 'respond_to_approval', approvalId, decision: 'approve' });
  }
  const { status, error } = await client.getJob(id);
  if (status !== 'completed') throw new Error(`the job is ${status}: ${error?.message}`);
  return actionsOf(stack, id);
}

function reportActions(what: string, actions: Actions, less?: Actions, times = 1): void {
  const each = Object.entries(actions).map(([kind, count]) => ({
    kind,
    count: (count - (less?.[kind as keyof Actions] ?? 0)) / times,
  }));
  const detail = each.flatMap(({ kind, count }) => (count === 0 ? [] : `${kind} ${Number(count.toFixed(2))}`));
  report(`actions for ${what}`, (totalOf(actions) - (less ? totalOf(less) : 0)) / times, null, detail.join(', '));
}

/** The cost of a step is what several of them add to a job that lacks them. Returns the actions of all the jobs. */
async function countJobs(stack: Stack): Promise<number> {
  let total = 0;
  for (const { words, suffix } of SETTINGS) {
    const run = async (tool: string, times: number, ...rest: string[]) => {
      const actions = await runJob(stack, `clerk${suffix}`, [...Array<string>(times).fill(tool), ...rest]);
      total += totalOf(actions);
      return actions;
    };
    const [bare, writes] = [await run('read', 0), await run('write', 5)];
    reportActions(`a job that answers in its first turn, ${words}`, bare);
    reportActions(`a turn of reads, ${words}`, await run('read', 100), bare, 100);
    reportActions(`a turn with an allowed write, ${words}`, writes, bare, 5);
    reportActions(`an approval of that write, ${words}`, await run('ask', 5), writes, 5);
    reportActions(`a job of 10 reads, a write and an answer, ${words}`, await run('read', 10, 'write'));
  }
  return total;
}

/** Has the agent's Schedule start a sweep, as it does when it fires. */
async function fire(stack: Stack, agent: string): Promise<Actions> {
  const schedule = stack.temporal.schedule.getHandle(scheduleId(INSTALLATION, agent));
  const before = (await schedule.describe()).info.numActionsTaken;
  await schedule.trigger();
  for (;;) {
    const { numActionsTaken, recentActions } = (await schedule.describe()).info;
    const started = recentActions.at(-1)?.action.workflow;
    if (started && numActionsTaken > before) return actionsOf(stack, started.workflowId, started.firstExecutionRunId);
    await sleep(100);
  }
}

/** Asks Temporal a day at a time, because it lists at most 1,000 times. */
async function firingsIn30Days({ temporal }: Stack, agent: string): Promise<number> {
  const now = Math.floor(Date.now() / 1000);
  const at = (day: number) => msToTs((now + day * DAY_SECONDS) * 1000);
  let firings = 0;
  for (let day = 0; day < 30; day++) {
    const request = {
      namespace: 'default',
      scheduleId: scheduleId(INSTALLATION, agent),
      startTime: at(day),
      endTime: at(day + 1),
    };
    firings += (await temporal.workflowService.listScheduleMatchingTimes(request)).startTime.length;
  }
  return firings;
}

async function countSweeps(stack: Stack): Promise<void> {
  const { client, sql } = stack;
  const [pass] = (await client.listJobs({ agent: 'busy' })).items;
  if (!pass) throw new Error('the agent busy has had no pass');
  reportActions('a pass that answers in its first turn', await actionsOf(stack, pass.id));

  for (const agent of ['hourly', 'daily']) {
    const [sweep, firings] = [totalOf(await fire(stack, agent)), await firingsIn30Days(stack, agent)];
    report(`actions for 30 days of the idle agent ${agent}`, sweep * firings, null, `${firings} sweeps of ${sweep}`);
  }
  await sql`
    insert into longwatch.users (id, role, time_zone) select 'user' || n, 'member', 'UTC' from generate_series(2, 100000) n`;
  reportActions('a sweep of 100,000 idle users', await fire(stack, 'hourly'));
}

export async function benchActions(dev: Dev): Promise<void> {
  await dev.start(['worker', '--config', 'bench/actions']);
  const connection = await Connection.connect({ address: dev.temporalAddress });
  const stack = { ...dev, temporal: new Client({ connection }) };
  try {
    // The sweeps and the pass that follow a first deploy must be over before the server's counts are compared.
    while (!(await dev.client.listJobs({ agent: 'busy' })).items[0]?.endedAt) await sleep(100);
    const jobs = await metered(dev.dataDir, () => countJobs(stack));
    report(
      "the server's count of those jobs' actions, over ours",
      jobs.others / jobs.result,
      null,
      `${jobs.others} over ${jobs.result}`,
    );

    const slow = await metered(dev.dataDir, () => runJob(stack, 'clerk', [String(SLOW_MODEL_SECONDS)]));
    report('heartbeats for a minute of a model call', (slow.heartbeats * 60) / SLOW_MODEL_SECONDS, null);
    report(
      `actions of the worker and API themselves, in those ${SLOW_MODEL_SECONDS} s`,
      slow.others - totalOf(slow.result),
      null,
    );
    await countSweeps(stack);
  } finally {
    await connection.close();
  }
}
