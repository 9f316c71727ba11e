import { fileURLToPath } from 'node:url';
import { shell } from '../cli/helpers.js';

export const CONFIG = fileURLToPath(new URL('desk.config.ts', import.meta.url));

export function operatorOf(lw, variables = {}) {
  return shell({ ...lw.env, INSTALLATION: lw.name, ...variables });
}

/** A real `longwatch worker` on desk.config.ts, once it is ready. */
export async function runWorker(operator, ...flags: string[]) {
  const worker = operator.spawn('worker', '--config', CONFIG, '--json', ...flags);
  return { ...worker, ...(await worker.ready()) };
}

export async function get(url: string, token?: string, init: RequestInit = {}) {
  const response = await fetch(url, { headers: token ? { authorization: `Bearer ${token}` } : {}, ...init });
  const text = await response.text();
  const code = response.ok ? undefined : JSON.parse(text).error.code;
  return { status: response.status, headers: response.headers, text, code };
}

/** By series, such as `longwatch_jobs{status="waiting"}`. */
export async function scrape(url: string, token?: string): Promise<Record<string, number>> {
  const lines = (await get(`${url}/metrics`, token)).text.matchAll(/^(longwatch_.+) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}
