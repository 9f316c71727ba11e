import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Connection } from '@temporalio/client';
import postgres from 'postgres';
import { report } from '../report.js';
import { percentile, type Servers } from '../stack.js';

const DELAY_MS = { Temporal: 20, Postgres: 2 };

async function startProxy(target: string, delayMs: number) {
  const child = fork(new URL('delay-proxy.ts', import.meta.url), [target, String(delayMs)]);
  const reply = async () => (await once(child, 'message'))[0] as number;
  return {
    address: `127.0.0.1:${await reply()}`,
    meanMs: () => (child.send('mean'), reply()),
    stop: () => child.kill(),
  };
}

async function medianMs(request: () => PromiseLike<unknown>): Promise<number> {
  const samples = [];
  for (let n = 0; n < 50; n++) {
    const began = performance.now();
    await request();
    samples.push(performance.now() - began);
  }
  return percentile(samples, 0.5);
}

async function timeRoundTrips({ databaseUrl, temporalAddress }: Servers) {
  const sql = postgres(databaseUrl, { max: 1 });
  const temporal = await Connection.connect({ address: temporalAddress });
  const times = {
    Temporal: await medianMs(() => temporal.workflowService.getSystemInfo({})),
    Postgres: await medianMs(() => sql`select 1`),
  };
  await Promise.all([sql.end(), temporal.close()]);
  return times;
}

/** Runs `work` with slower addresses of the same servers, and then reports the delay that was really added. */
export async function withDelays(direct: Servers, work: (delayed: Servers) => Promise<void>): Promise<void> {
  const database = new URL(direct.databaseUrl);
  const proxies = {
    Temporal: await startProxy(direct.temporalAddress, DELAY_MS.Temporal),
    Postgres: await startProxy(database.host, DELAY_MS.Postgres),
  };
  try {
    database.host = proxies.Postgres.address;
    const delayed = { databaseUrl: database.href, temporalAddress: proxies.Temporal.address };
    const [near, far] = [await timeRoundTrips(direct), await timeRoundTrips(delayed)];
    await work(delayed);
    for (const server of ['Temporal', 'Postgres'] as const) {
      const detail = `${DELAY_MS[server]} wanted; in the race, a reply was held for a mean of ${(await proxies[server].meanMs()).toFixed(2)}`;
      report(`ms added to a round trip to ${server}`, far[server] - near[server], null, detail);
    }
  } finally {
    for (const { stop } of Object.values(proxies)) stop();
  }
}
