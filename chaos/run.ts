import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../core/kernel/base/errors.js';
import type { Api } from './api.js';
import { inflict, type Scene } from './faults.js';
import { awaitingSchedule } from './judge.js';
import { People } from './people.js';
import { USERS, type Plan } from './plan.js';

const PACE_MS = 500;
const MOST_LIVE_JOBS = 60;
/** Whatever is left after this long with no job, event or fault coming to an end is stuck. */
const PATIENCE_MS = 150_000;

/** Plays a plan, then waits for the installation to come to rest. All that it finds goes into the ledger. */
export async function play(plan: Plan, api: Api, stage: Omit<Scene, 'hasLoad'>): Promise<void> {
  const { ledger, stop } = stage;
  const people = new People(api, ledger, plan, stop);
  const open = { jobs: 0, events: 0, faults: 0, answers: 0, inboxes: 0 };
  let [started, movedAt] = [0, performance.now()];
  const scene = { ...stage, hasLoad: () => started < plan.jobs.length || open.jobs > 0 };
  const wait = (ms: number) => sleep(ms, undefined, { signal: stop });

  function begin(kind: keyof typeof open, task: Promise<unknown>): void {
    open[kind]++;
    void task
      .catch((error: unknown) => stop.aborted || ledger.write({ type: 'error', message: messageOf(error) }))
      .then(() => {
        open[kind]--;
        if (kind !== 'answers') movedAt = performance.now();
      });
  }

  async function until(what: string, isMet: () => boolean | Promise<boolean>): Promise<void> {
    const hasPatience = () => performance.now() - movedAt < PATIENCE_MS;
    // A request is sent again for ever, so the condition itself may never come back.
    for (let check = Promise.resolve(isMet()); ;) {
      const result = await Promise.race([check, wait(1000)]);
      if (result) return;
      if (!hasPatience()) throw new Error(`nothing moved for ${PATIENCE_MS / 1000} s, while waiting for ${what}`);
      if (result === false) check = wait(250).then(isMet);
    }
  }

  async function watchInbox(user: string): Promise<never> {
    for (;;) {
      for (const approval of await people.newApprovals(user)) begin('answers', people.answer(approval));
      await wait(500);
    }
  }

  const schedule = (enabled: boolean) => api.send('admin', 'PATCH', '/agents/ticker', { enabled });
  const liveJobs = async () => (await Promise.all(USERS.map((user) => people.liveJobs(user)))).flat();
  if (plan.scheduledFor.length === 0) await schedule(false);
  for (const user of USERS) await api.addUser(user);
  for (const user of USERS) begin('inboxes', watchInbox(user));

  try {
    for (const [index, job] of plan.jobs.entries()) {
      await until('room for a job', () => open.jobs < MOST_LIVE_JOBS);
      for (const fault of plan.faults) if (fault.beforeJob === index) begin('faults', inflict(scene, fault));
      begin('jobs', people.runJob(job));
      if (job.event) begin('events', people.sendEvent(job.user, job.event));
      if (++started % 50 === 0) console.error(`${started} of ${plan.jobs.length} jobs started, ${open.jobs} live`);
      await wait(PACE_MS);
    }
    await until('the processes to come back', () => open.faults === 0);
    ledger.write({ type: 'calm', scheduledFor: plan.scheduledFor });
    await until('jobs and events', () => open.jobs + open.events === 0);
    await until('the schedule', () => awaitingSchedule(ledger.read()).length === 0);
    await schedule(false);
    await until('the last passes', async () => (await liveJobs()).length === 0 && open.answers === 0);
  } catch (error) {
    stop.throwIfAborted();
    ledger.write({ type: 'error', message: messageOf(error) });
    const left = await Promise.race([liveJobs(), wait(10_000)]);
    for (const { id, agent, status } of left ?? []) ledger.write({ type: 'left', id, agent, status });
  }
}
