import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { logFile } from '../../dist/workers/local/data-dir.js';

/** The server publishes its counters once a second. */
const PUBLISH_MS = 2000;

/** The development server's own count of actions so far, by type. It includes those that no history records. */
async function readMeter(dataDir: string): Promise<Map<string, number>> {
  const url = /Metrics: +(\S+)/.exec(await readFile(logFile(dataDir, 'temporal'), 'utf8'))?.[1];
  if (!url) throw new Error("Temporal's log does not give the address of its metrics");
  await sleep(PUBLISH_MS);
  const counts = new Map<string, number>();
  const text = await (await fetch(url)).text();
  for (const [, type = '', count] of text.matchAll(
    /^action\{.*action_type="([^"]+)".*namespace="default".*\} (\S+)$/gm,
  ))
    counts.set(type, (counts.get(type) ?? 0) + Number(count));
  return counts;
}

/** Runs `work`, and gives the heartbeats and the other actions that the server counted meanwhile. */
export async function metered<T>(dataDir: string, work: () => Promise<T>) {
  const before = await readMeter(dataDir);
  const result = await work();
  const counted = { heartbeats: 0, others: 0 };
  for (const [type, count] of await readMeter(dataDir))
    counted[type.includes('Heartbeat') ? 'heartbeats' : 'others'] += count - (before.get(type) ?? 0);
  return { result, ...counted };
}
