// What many agents cost: a worker's start, the list of agents, and the firings of their Schedules.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { report, reportLatency } from './report.js';
import { percentile, startDev, type Dev } from './stack.js';

const MANY = 200;
const DAY_MS = 86_400_000;

type Tokens = Record<'an admin' | 'a member', string>;

/** Runs `longwatch worker` until `work` is done. Returns the time from the command to its line that says it is ready. */
async function timeStart(dev: Dev, agents: number, deploy: number, work?: () => Promise<void>): Promise<number> {
  const env = { AGENTS: String(agents), DEPLOY: String(deploy) };
  const began = performance.now();
  const worker = await dev.start(['worker', '--config', 'bench/agents.config.ts'], env);
  const ms = performance.now() - began;
  await work?.();
  await worker.stop();
  return ms;
}

/** Waits until each agent has a Schedule and has looked for work once, so that no start pays for the one before. */
async function settle({ sql }: Dev, agents: number): Promise<void> {
  const countSettled = () => sql`
    select from longwatch.agents a join longwatch.pass_states s on s.agent = a.id and s.user_id = 'admin'
    where a.version = a.synced_version and s.due_at is not null`;
  while ((await countSettled()).length < agents) await sleep(100);
}

async function timeStarts(dev: Dev, agents: number) {
  let settled = 0;
  const began = performance.now();
  const first = await timeStart(dev, agents, 1, async () => {
    await settle(dev, agents);
    settled = performance.now() - began;
  });
  const [restarts, deploys]: [number[], number[]] = [[], []];
  for (let round = 1; round <= 3; round++) {
    restarts.push(await timeStart(dev, agents, round));
    deploys.push(await timeStart(dev, agents, round + 1));
  }
  return { first, settled, restart: percentile(restarts, 0.5), deploy: percentile(deploys, 0.5) };
}

async function timeLists(dev: Dev, tokens: Tokens): Promise<void> {
  for (const [who, token] of Object.entries(tokens)) {
    const samples: number[] = [];
    for (let n = 0; n < 40; n++) {
      const began = performance.now();
      const response = await fetch(`${dev.url}/api/agents`, { headers: { authorization: `Bearer ${token}` } });
      const { items } = (await response.json()) as { items: unknown[] };
      samples.push(performance.now() - began);
      if (items.length !== MANY) throw new Error(`${items.length} agents were listed`);
    }
    reportLatency(`GET /api/agents with ${MANY} agents, for ${who}`, samples, 100);
  }
}

async function timePause(dev: Dev, temporal: Client): Promise<void> {
  await temporal.schedule.getHandle('longwatch/digest1').pause();
  const began = performance.now();
  while ((await dev.client.listAgents()).items.every(({ enabled }) => enabled)) await sleep(20);
  report('a pause in Temporal until that list shows it, in ms', performance.now() - began, null);
}

/** As Temporal works them out from the Schedule, over the next 30 days. */
async function countDailyFirings({ workflowService, options }: Client): Promise<number> {
  const at = (days: number) => ({ seconds: Math.floor((Date.now() + days * DAY_MS) / 1000) as never });
  const request = { namespace: options.namespace, scheduleId: 'longwatch/digest7' };
  let count = 0;
  // One answer has at most 1,000 times.
  for (let day = 0; day < 30; day += 10) {
    const days = { startTime: at(day), endTime: at(day + 10) };
    count += (await workflowService.listScheduleMatchingTimes({ ...request, ...days })).startTime.length;
  }
  return count / 30;
}

async function benchRunning(dev: Dev, tokens: Tokens): Promise<void> {
  const connection = await Connection.connect({ address: dev.temporalAddress });
  try {
    const temporal = new Client({ connection });
    await timeLists(dev, tokens);
    await timePause(dev, temporal);
    report("firings a day of a daily cron's Schedule, with users in one zone", await countDailyFirings(temporal), 1);
  } finally {
    await connection.close();
  }
}

/** Each count of agents gets new servers, so that its first start finds nothing. */
async function onNewServers<T>(work: (dev: Dev, tokens: Tokens) => Promise<T>): Promise<T> {
  const dev = await startDev();
  try {
    const addUser = async (role: string) => (await dev.client.createUser({ id: `some-${role}`, role })).token;
    return await work(dev, { 'an admin': await addUser('admin'), 'a member': await addUser('member') });
  } finally {
    await dev.stop();
  }
}

export async function benchAgents(): Promise<void> {
  // The first load of a config compiles it, which would make the start with one agent look slow.
  await onNewServers((dev) => timeStart(dev, 1, 1));
  const one = await onNewServers((dev) => timeStarts(dev, 1));
  await onNewServers(async (dev, tokens) => {
    const many = await timeStarts(dev, MANY);
    for (const [key, what, target] of [
      ['first', "a worker's first start", 1.5],
      ['settled', 'that start until every agent has looked for work', null],
      ['restart', 'a restart (median of 3)', 1.5],
      ['deploy', "a deploy that changes every agent's instructions and tool (median of 3)", 1.5],
    ] as const) {
      const detail = `${many[key].toFixed(0)} ms over ${one[key].toFixed(0)} ms`;
      report(`${what}, with ${MANY} agents over one`, many[key] / one[key], target, detail);
    }
    await timeStart(dev, MANY, 4, () => benchRunning(dev, tokens));
  });
}
