import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';

export const CONFIG = join(PACKAGE_ROOT, 'test', 'fixtures', 'poison.config.ts');

export function newLedger() {
  const file = join(tempFolder(), 'ledger');
  writeFileSync(file, '');
  const lines = () => readFileSync(file, 'utf8').split('\n');
  return {
    file,
    book: (name) => appendFileSync(file, `${name}\n`),
    count: (name) => lines().filter((line) => line === name).length,
  };
}

/** An installation whose one `longwatch worker` is started again whenever it exits, as a supervisor would. */
export async function supervised(variables = {}, { restarts = true } = {}) {
  const [lw, ledger] = [await installation(), newLedger()];
  const env = { ...lw.env, INSTALLATION: lw.name, LEDGER: ledger.file, ...variables };
  const exits = [];
  let [isOver, current] = [!restarts, undefined];
  const spawn = () => {
    current = spawnCli(['worker', '--json', '--config', env.CONFIG ?? CONFIG], { env });
    void current.closed.then((exit) => {
      exits.push(exit);
      if (!isOver) spawn();
    });
    afterTest(() => (isOver = true));
  };
  spawn();
  await current.ready();
  return {
    ...lw,
    ...ledger,
    env,
    exits,
    spawn,
    worker: () => current,
    notices: async () =>
      (await lw.db`select title, body from longwatch.notifications where task_queue = ${lw.name}`).slice(),
    progress: async (id) => (await lw.log(id, 'progress')).map(({ code, message }) => `${code}: ${message}`).join('\n'),
  };
}
