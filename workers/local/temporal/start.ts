import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../../core/kernel/jobs/protocol.js';
import type { Child } from '../child.js';
import type { StackContext } from '../context.js';
import { logFile } from '../data-dir.js';
import { accepts, anyFreePort, LOOPBACK } from '../ports.js';
import { startServer } from '../server.js';
import { findTemporal } from './binary.js';

const ATTRIBUTES = Object.values(SEARCH_ATTRIBUTES);

const DYNAMIC_CONFIG = [
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=1000',
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'frontend.enableServerVersionCheck=false',
];

const NO_NEWS_FLAG = '--ui-disable-news-fetch';

export interface LocalTemporal {
  address: string;
  uiUrl: string | null;
  child?: Child;
}

export async function startTemporal(context: StackContext, ui: boolean, extraArgs: string[]): Promise<LocalTemporal> {
  const { dataDir, ports, supervisor } = context;
  const file = await findTemporal(context);
  const env = serverEnv(context.env);
  const uiArgs = ui && (await hasFlag(file, NO_NEWS_FLAG, env)) ? [NO_NEWS_FLAG] : [];
  const folder = join(dataDir, 'temporal');
  const database = join(folder, 'temporal.db');
  const unfinished = join(folder, 'unfinished');

  const started = await startServer('Temporal', async () => {
    const port = await ports.choose('temporal');
    const uiPort = ui ? await ports.choose('temporalUi') : undefined;
    const httpPort = await anyFreePort();
    const address = `${LOOPBACK}:${port}`;

    // Temporal creates its tables only in a new file, so a file left by an interrupted first start would never work.
    if (existsSync(unfinished))
      for (const end of ['', '-wal', '-shm', '-journal']) rmSync(database + end, { force: true });
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!existsSync(database)) writeFileSync(unfinished, '');

    const args = [
      ['server', 'start-dev', '--ip', LOOPBACK, '--port', String(port), '--http-port', String(httpPort)],
      uiPort ? ['--ui-port', String(uiPort), ...uiArgs] : ['--headless'],
      ['--db-filename', database, '--sqlite-pragma', 'journal_mode=WAL'],
      DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
      ATTRIBUTES.flatMap((name) => ['--search-attribute', `${name}=Keyword`]),
      extraArgs,
    ].flat();
    return {
      address,
      port,
      uiUrl: uiPort ? `http://${LOOPBACK}:${uiPort}` : null,
      child: supervisor.start('temporal', { file, args, env, log: logFile(dataDir, 'temporal') }),
      // Another Temporal may have won the race for the port. Ours answers on its HTTP port only if it won.
      isReady: async () =>
        (await answersHttp(httpPort)) && (!uiPort || (await accepts(uiPort))) && namespaceAnswers(address),
    };
  });
  rmSync(unfinished, { force: true });
  return started;
}

/** The user's TEMPORAL_ variables describe some other server, and the CLI would take them for flags. */
function serverEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const others = Object.entries(env).filter(([name]) => !name.startsWith('TEMPORAL_'));
  return { ...Object.fromEntries(others), TEMPORAL_VERSION_CHECK_DISABLED: 'true' };
}

async function hasFlag(file: string, flag: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const help = promisify(execFile)(file, ['server', 'start-dev', '--help'], { env, timeout: 30_000 });
  // If the CLI is broken, starting the server reports that, with its log.
  return help.then(({ stdout }) => stdout.includes(flag)).catch(() => false);
}

/** Any HTTP response counts. An open port does not, because the CLI listens on it for a moment to check that it is free. */
async function answersHttp(port: number): Promise<boolean> {
  await fetch(`http://${LOOPBACK}:${port}/`, { method: 'HEAD', signal: AbortSignal.timeout(5000) });
  return true;
}

async function namespaceAnswers(address: string): Promise<boolean> {
  const connection = Connection.lazy({ address, interceptors: [] });
  try {
    // The server refuses a query on search attributes until it has registered them, which it does last.
    const query = ATTRIBUTES.map((name) => `${name} = 'none'`).join(' AND ');
    await connection.withDeadline(Date.now() + 5000, () =>
      connection.workflowService.countWorkflowExecutions({ namespace: 'default', query }),
    );
    return true;
  } finally {
    await connection.close();
  }
}
