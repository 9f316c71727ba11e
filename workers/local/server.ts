import { setTimeout as delay } from 'node:timers/promises';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Child } from './child.js';
import { accepts } from './ports.js';

const SERVERS = {
  Temporal: { code: 'temporal_failed', variable: 'TEMPORAL_ADDRESS' },
  Postgres: { code: 'postgres_failed', variable: 'DATABASE_URL' },
} as const;
export type ServerName = keyof typeof SERVERS;

/** Temporal 1.31 does not say that its port was taken. It crashes as it sets up its HTTP API on the listener that it lacks. */
const PORT_TAKEN = /address already in use|nil pointer dereference.*frontend\.NewHTTPAPIServer/is;
const PORT_TRIES = 3;
const SHARED_MEMORY_WAIT_MS = 15_000;

export interface Launched {
  child: Child;
  port: number;
  isReady(this: void): Promise<boolean>;
}

/** Launches a server and waits until it answers. Retries after transient failures, such as a port that was taken. */
export async function startServer<T extends Launched>(name: ServerName, launch: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + SHARED_MEMORY_WAIT_MS;
  for (let tries = 1; ; tries++) {
    const launched = await launch();
    const { child } = launched;
    if (await child.becomesReady(launched.isReady)) return launched;

    const [output, ending] = [child.output(), child.describe()];
    await child.stop();
    // A port can be taken between our finding it free and the server binding it, and may be free again by now.
    if (PORT_TAKEN.test(output) || (await accepts(launched.port))) {
      if (tries >= PORT_TRIES) throw portsTaken(name, child);
    } else if (output.includes('pre-existing shared memory block') && performance.now() < deadline) {
      // The backends of a Postgres that was killed take a moment to exit.
      await delay(200);
    } else {
      throw serverFailed(name, `${name} did not start: it ${ending}. See ${child.log}`);
    }
  }
}

/** `what` is a sentence without its full stop. Advice to use an external server is appended. */
export function serverFailed(name: ServerName, what: string, cause?: unknown): LongwatchError {
  const { code, variable } = SERVERS[name];
  const message = `${what}, or set ${variable} to use a server of your own.`;
  return new LongwatchError(code, message.replace(/\s*\n\s*/g, ' '), { cause });
}

export function serverStopped(name: ServerName, child: Child, ending: string): LongwatchError {
  const message = `${name} ${ending} while in use. See ${child.log} and start Longwatch again; the data is kept.`;
  return new LongwatchError(SERVERS[name].code, message);
}

function portsTaken(name: ServerName, child: Child): LongwatchError {
  const message = `${name} found its port taken ${PORT_TRIES} times in a row. See ${child.log}, free the port and start again.`;
  return new LongwatchError('port_in_use', message);
}
