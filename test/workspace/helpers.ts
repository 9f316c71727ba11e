import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { workspaceFeature } from '../../activities/workspace/feature.js';
import { findConfinement } from '../../activities/workspace/local/sandbox.js';
import { prepareConfig } from '../../core/features.js';
import { newId } from '../../core/kernel/base/ids.js';
import { insertJob } from '../../store/kernel/jobs/starts.js';
import { readFiles, readTree } from '../../store/workspace/files.js';
import { scriptedModel } from '../../testing/index.js';
import { afterTest, tempFolder } from '../support/cleanup.js';
import { uniqueName } from '../support/longwatch.js';
import { logger, sharedServers } from '../support/servers.js';
import { skipWithout } from '../support/skip.js';
import { LIFECYCLE } from '../../store/features.js';

/** A worker with these variables finds no bubblewrap. */
export const UNCONFINED = { PATH: '' };

export const confinement = await findConfinement(process.env, { network: false, env: {} });

/** A suite that needs a working bubblewrap. */
export function describeConfined(title: string, tests: () => void) {
  describe(title, () => {
    before(function () {
      if ('problem' in confinement) skipWithout(this, 'bubblewrap', confinement.problem);
    });
    tests();
  });
}

/** A command that runs for minutes, and can be told from any other, in whichever pid namespace it is. */
export function sleeper() {
  const command = `sleep 300.${randomInt(1e9)}`;
  const isRunning = () =>
    execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
      .split('\n')
      .some((line) => line.trim() === command);
  return { command, isRunning };
}

export const shellCall = (command: string) => ({ tool: 'workspace_shell', args: { command } });

/** The text of each saved file and link. */
export async function savedText(db, jobId: string) {
  const files = await readFiles(db, jobId, [...(await readTree(db, jobId)).keys()]);
  return Object.fromEntries(
    files.filter(({ kind }) => kind !== 'folder').map((file) => [file.path, String(file.content)]),
  );
}

/** A job's row with no workflow, so that the test chooses which worker gets each call, and when. */
export async function bareJob(workspace, heartbeatTimeout = '10s', options = {}) {
  const { db, backend, env } = await sharedServers();
  const desk = { model: scriptedModel([]), instructions: '', workspace, ...options };
  const config = prepareConfig({ name: uniqueName(), heartbeatTimeout, agents: { desk } }, {});
  const agent = config.agents.get('desk');
  const seed = { id: newId('job'), agent: agent.info, taskQueue: config.name, userId: 'admin', prompt: 'Go.' };
  const job = await db.begin((sql) => insertJob(sql, seed, LIFECYCLE));
  const temp = tempFolder();
  const callIds: string[] = [];

  async function newCall(tool: string) {
    const id = newId('call');
    const position = callIds.push(id);
    await db`
      insert into longwatch.calls (id, job_id, entry_id, position, tool, effect, gated)
      values (${id}, ${job.id}, ${job.head}, ${position}, ${JSON.stringify(tool)}::text::json, 'write', false)`;
    return id;
  }

  async function worker(more = {}, variables = {}) {
    const { signal } = new AbortController();
    const basics = { db, changes: backend.changes, config, log: logger, shutdown: signal, ...more };
    const environments = workspaceFeature({ ...basics, env: { ...env, TMPDIR: temp, ...variables } });
    afterTest(() => environments.close());
    await environments.start();
    async function use(name: string, args, callId?: string): Promise<string> {
      const { definition } = environments.tools
        .forAgent(basics, agent)
        .find((tool) => tool.name === `workspace_${name}`);
      const idempotencyKey = callId ?? (await newCall(name));
      return definition.run(definition.input.parse(args), { jobId: job.id, idempotencyKey, signal });
    }
    return {
      use,
      sh: (command: string) => use('shell', { command }),
      suspend: () => environments.environmentOf(agent).suspend(job.id, signal),
      restore: () => environments.environmentOf(agent).restore(job.id, signal),
      close: () => environments.close(),
    };
  }
  return { db, id: job.id, temp, worker, newCall, saved: () => savedText(db, job.id) };
}
