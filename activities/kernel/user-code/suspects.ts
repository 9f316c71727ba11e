// A worker's record of which functions may be crashing workers, and what it does on finding that one is.
import { fingerprintConfig } from '../../../core/kernel/agents/config-fingerprints.js';
import type { ReadyConfig } from '../../../core/kernel/agents/config.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { afterCrash, blockAfter, findBlock, SUSPECT_AFTER_LOSSES } from '../../../core/kernel/user-code/suspects.js';
import type { Sql } from '../../../store/kernel/base/database.js';
import { transact } from '../../../store/kernel/base/transactions.js';
import { lockJob } from '../../../store/kernel/jobs/jobs.js';
import { logProgress } from '../../../store/kernel/jobs/log.js';
import * as store from '../../../store/kernel/user-code/suspects.js';
import type { BaseServices, Feature, Services } from '../base/services.js';
import { crashOrigin, hasCrashed, pathOf, type UserCode } from './names.js';

declare module '../base/services.js' {
  interface Feature {
    /** Is told, in the transaction that records it, that a function of the user's crashed a worker. */
    codeCrashed?(services: Services, sql: Sql, code: UserCode, message: string): Promise<void>;
  }
}

const REFRESH_MS = 5000;

interface Known {
  configDigests: Map<string, string>;
  /** A copy of the stored suspects' ids, so that a function that is not among them costs no query. */
  suspects: Set<string>;
}

const knownByConfig = new WeakMap<ReadyConfig, Known>();

function knownOf(config: ReadyConfig): Known {
  const cached = knownByConfig.get(config);
  if (cached) return cached;
  const known = { configDigests: new Map<string, string>(), suspects: new Set<string>() };
  knownByConfig.set(config, known);
  return known;
}

/** Keeps a worker's copy of the suspects up to date. */
export function suspectsFeature({ db, config, log, rounds }: BaseServices): Feature {
  const query = (sql: Sql) => store.listSuspects(sql, config.name);
  const handle = async (ids: string[]) => void (knownOf(config).suspects = new Set(ids));
  const warn = (err: unknown) => log.debug({ err }, 'the suspected functions could not be unblocked');
  const closing = new AbortController();
  return {
    async start() {
      await store.deleteOldSuspects(db);
      await handle(await query(db));
      void rounds.run({ what: 'reading the suspected functions', everyMs: REFRESH_MS, query, handle }, closing.signal);
    },
    async close() {
      closing.abort();
      // A fix in an imported module does not change the config's digest. But a deploy stops workers in good order.
      if (knownOf(config).suspects.size > 0 && !hasCrashed()) await store.unblockSuspects(db, config.name).catch(warn);
    },
  };
}

function digestOfAgent(config: ReadyConfig, id: string): string | null {
  const { configDigests } = knownOf(config);
  if (config.agents.has(id) && !configDigests.has(id)) {
    const parts = Object.entries(fingerprintConfig(config, 'command').parts);
    configDigests.set(id, digest(parts.filter(([path]) => path.startsWith(`agents.${id}.`))));
  }
  return configDigests.get(id) ?? null;
}

/** The key includes the agent's config, so a changed agent starts with a clean record. */
export function keyOf({ config }: Services, { agent, name, subject }: UserCode): store.SuspectKey {
  const code = digest([agent, digestOfAgent(config, agent), name]);
  return { taskQueue: config.name, code, subject: digest(subject) };
}

export function isSuspect(services: Services, code: UserCode): boolean {
  if (code.lost >= SUSPECT_AFTER_LOSSES) return true;
  const { suspects } = knownOf(services.config);
  if (suspects.size === 0) return false;
  const key = keyOf(services, code);
  return suspects.has(key.code) || suspects.has(key.code + key.subject);
}

/** The isolated tries that are running in this process. Their rows are open, but they are not lost. */
const runningHere = new Set<store.SuspectKey>();

/** Returns the function to call once the try's row is closed. */
export function markRunning(key: store.SuspectKey): () => void {
  runningHere.add(key);
  return () => runningHere.delete(key);
}

const reviews = new Set<Promise<unknown>>();

/** A suspect waits for this, or it could crash the worker each time before the last crash was recorded. */
export async function reviewsDone(): Promise<void> {
  await Promise.allSettled(reviews);
}

/** Draws the conclusion from an isolated try that never ended, if there is one. Returns whether that was a crash. */
export function reviewLostTry(services: Services, code: UserCode): Promise<boolean> {
  const pending = review(services, code).finally(() => reviews.delete(pending));
  reviews.add(pending);
  return pending;
}

async function review(services: Services, code: UserCode): Promise<boolean> {
  const { db, config, features } = services;
  const key = keyOf(services, code);
  if ([...runningHere].some((each) => each.code === key.code && each.subject === key.subject)) return false;
  const { openTry } = (await store.readSuspicions(db, key)).own;
  if (!openTry) return false;
  knownOf(config).suspects.add(key.code);
  if (openTry === 'apart') {
    await store.countLosses(db, key, SUSPECT_AFTER_LOSSES, 0);
    return false;
  }
  const message = await transact(db, async (sql) => {
    await store.lockSuspect(sql, key);
    const { own, whole } = afterCrash(await store.readSuspicions(sql, key));
    await store.recordCrash(sql, key, own);
    if (whole) await store.recordCrash(sql, { ...key, subject: store.WHOLE }, whole);
    const text = withRemedy(findBlock(pathOf(code), await store.readSuspicions(sql, key)));
    for (const feature of features) await feature.codeCrashed?.(services, sql, code, text);
    return text;
  });
  services.log.error({ job: code.jobId, user: code.userId }, `code_crashed: ${message}`);
  return true;
}

/** A lost write is not tried again, so its losses count against the tool. Later calls of the tool then run alone. */
export async function reviewLostWrite(services: Services, code: UserCode): Promise<void> {
  const { db, config } = services;
  const key = keyOf(services, code);
  if (await reviewLostTry(services, code))
    return logBlock(services, code, findBlock(pathOf(code), await store.readSuspicions(db, key)));
  await store.countLosses(db, key, 1, config.heartbeatMs / 2);
  knownOf(config).suspects.add(key.code);
}

/**
 * Call it once a worker has stopped. A function that returns and throws later loses no try, so its uncaught exceptions are
 * counted apart. One may come from a connection that other functions share, so it takes several to block the function.
 */
export async function recordUncaught(services: Services): Promise<void> {
  const code = crashOrigin();
  if (!code) return;
  const key = { ...keyOf(services, code), subject: store.WHOLE };
  await transact(services.db, async (sql) => {
    await store.lockSuspect(sql, key);
    const count = await store.countUncaught(sql, key);
    const block = count && blockAfter(count);
    if (block && block.blockMs > 0) {
      await store.recordCrash(sql, key, block);
      // `countUncaught` reads from this row when the block ends.
      await store.recordCrash(sql, { ...key, subject: store.UNCAUGHT }, block);
    } else if (count !== 1) return;
    const what = `an uncaught exception from ${pathOf(code)} stopped a worker`;
    const text = withRemedy(findBlock(pathOf(code), await store.readSuspicions(sql, key)) ?? what);
    for (const feature of services.features) await feature.codeCrashed?.(services, sql, code, text);
  }).catch((err: unknown) => services.log.warn({ err }, 'the uncaught exception could not be recorded'));
}

export async function logBlock(services: Services, { jobId }: UserCode, block: string | undefined): Promise<void> {
  if (!jobId) return;
  await transact(services.db, async (sql) => {
    const job = await lockJob(sql, jobId);
    if (job) await logProgress(sql, job, 'code_crashed', withRemedy(block));
  });
}

function withRemedy(block: string | undefined): string {
  return `${block}. Check it for process.exit, uncaught exceptions, long loops and high memory use.`;
}
