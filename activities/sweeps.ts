import type { ReadyAgent } from '../core/config.js';
import { newId } from '../core/ids.js';
import type { SweepCounts } from '../core/protocol.js';
import { isTick, nextDue, ticksOf } from '../core/schedules.js';
import type { User } from '../core/users.js';
import { within } from '../core/waiting.js';
import { findAgent } from '../store/agents.js';
import { insertJob } from '../store/jobs.js';
import { hasLivePass, listDueUsers, setDueTime } from '../store/schedules.js';
import { getAccount } from '../store/users.js';
import { findObstacle } from './admission.js';
import { withHeartbeats } from './liveness.js';
import { caller } from './ownership.js';
import type { Services } from './services.js';

const PAGE_SIZE = 100;
const HAS_WORK_MS = 30_000;

export interface SweepPage {
  agent: string;
  /** The last user of the page before. */
  after: string;
  /** The time that the Schedule gave this sweep. One that is no tick, or none at all, means that a person started it. */
  scheduledAt: number | undefined;
}

export interface SweptPage {
  counts: SweepCounts;
  next: string | null;
}

/** Starts a pass for each user of one page who is due and has work. */
export async function sweepPage(services: Services, page: SweepPage): Promise<SweptPage> {
  const counts = { started: 0, idle: 0, busy: 0, barred: 0, failed: 0 };
  const agent = services.config.agents.get(page.agent);
  const schedule = agent?.info.schedule;
  const anchor = (await findAgent(services.db, page.agent))?.anchor;
  if (!agent || !schedule || !anchor) return { counts, next: null };

  const isByHand = page.scheduledAt === undefined || !isTick(ticksOf(schedule, anchor), page.scheduledAt);
  // Our clock may be behind Temporal's, and a tick that came "early" would find nobody due.
  const now = new Date(Math.max(Date.now(), page.scheduledAt ?? 0));
  const users = await listDueUsers(services.db, page.agent, isByHand ? null : now, page.after, PAGE_SIZE);
  await withHeartbeats(() =>
    Promise.all(
      users.map(async (user) => {
        counts[await offerPass(services, agent, user)]++;
        await setDueTime(services.db, page.agent, user.id, nextDue(schedule, anchor, user.timeZone, now));
      }),
    ),
  );
  return { counts, next: users.length === PAGE_SIZE ? (users.at(-1)?.id ?? null) : null };
}

async function offerPass(services: Services, { info, definition }: ReadyAgent, user: User): Promise<keyof SweepCounts> {
  const { db, config, log } = services;
  if (await hasLivePass(db, info.id, user.id)) return 'busy';
  if (await findObstacle(services, db, await getAccount(db, user.id), [info.id])) return 'barred';
  try {
    if (definition.hasWork && !(await within(HAS_WORK_MS, () => definition.hasWork?.({ user } as never))))
      return 'idle';
  } catch (err) {
    log.error({ err, agent: info.id, user: user.id }, 'hasWork failed, so no pass was started');
    return 'failed';
  }
  // The request id makes a second run of this activity find the pass that the first one made.
  const request = { id: `pass:${caller().runId}`, hash: 'pass' };
  const seed = { id: newId('job'), agent: info, taskQueue: config.name, userId: user.id, isPass: true, request };
  const job = await db.begin((sql) => insertJob(sql, seed));
  if (!job) return 'busy';
  await services.launch(job);
  return 'started';
}
