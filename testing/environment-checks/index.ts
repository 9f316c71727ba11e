// The conformance suite for an `Environment`. It uses only `node:assert`, so it runs under any test runner.
import { newId } from '../../core/kernel/base/ids.js';
import { within } from '../../core/kernel/base/timeouts.js';
import type { Environment } from '../../core/workspace/environment.js';
import { COMMAND_CHECKS } from './commands.js';
import { FILE_CHECKS } from './files.js';
import { LIFECYCLE_CHECKS } from './lifecycle.js';
import type { Check } from './subject.js';

const CHECK_LIMIT_MS = 120_000;

export interface EnvironmentCheck {
  /** What the environment must do, as the title of a test. */
  name: string;
  /** Rejects if the environment does not do it, or takes over two minutes. It destroys the instances that it made. */
  run: () => Promise<void>;
}

/**
 * The checks that an environment must pass, for any test runner:
 * `for (const { name, run } of environmentChecks(() => mySandbox())) it(name, run)`.
 * Each call of `makeEnvironment` stands for another worker. Commands need bash and the usual Unix tools.
 */
export function environmentChecks(makeEnvironment: () => Environment | Promise<Environment>): EnvironmentCheck[] {
  return Object.entries({ ...COMMAND_CHECKS, ...FILE_CHECKS, ...LIFECYCLE_CHECKS }).map(([name, check]) => ({
    name,
    run: () => runCheck(check, async () => makeEnvironment()),
  }));
}

async function runCheck(check: Check, make: () => Promise<Environment>): Promise<void> {
  const environment = await make();
  const [workers, ids] = [[environment], [] as string[]];
  const newInstanceId = () => {
    const id = newId('check');
    ids.push(id);
    return id;
  };
  const otherWorker = async () => {
    const other = await make();
    workers.push(other);
    return other;
  };
  try {
    await within(CHECK_LIMIT_MS, async (signal) => {
      const id = newInstanceId();
      const instance = await environment.create(id, signal);
      await check({ environment, id, instance, signal, newInstanceId, otherWorker });
    });
  } finally {
    // One check is about `destroy`. Here, its failure must not hide that of another.
    for (const worker of workers)
      await Promise.allSettled(ids.map((id) => within(CHECK_LIMIT_MS, (signal) => worker.destroy(id, signal))));
  }
}
