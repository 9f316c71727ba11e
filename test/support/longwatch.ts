import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { createApp } from '../../client/app.js';
import { listen } from '../../client/kernel/http/server.js';
import type { Site } from '../../client/kernel/http/site.js';
import { defineTool, startWorker, type Agent, type Config, type Tool } from '../../index.js';
import { issueToken } from '../../store/kernel/access/tokens.js';
import { scriptedModel, type Script, type ScriptedRequest } from '../../testing/index.js';
import { afterTest } from './cleanup.js';
import { logger, sharedServers } from './servers.js';
import { until } from './until.js';

const prepareStackTrace = Reflect.get(Error, 'prepareStackTrace');

export function uniqueName(prefix = 't') {
  return `${prefix}${randomUUID().slice(0, 8)}`;
}

/** An installation of this test's own on the shared servers, with no worker yet. Its usual agent is `desk`. */
export async function installation(on = sharedServers) {
  const servers = await on();
  const { client, temporal } = servers;
  const name = uniqueName();

  async function log(jobId: string, type?: string) {
    const entries = [];
    for (let cursor: string | null = '0'; cursor;) {
      const page = await client.readLog(jobId, { cursor });
      entries.push(...page.items);
      cursor = page.next;
    }
    return entries.filter((entry) => !type || entry.type === type);
  }

  return {
    ...servers,
    name,
    log,
    /** Starts a worker in this process. */
    async work(config: Config, env = {}) {
      const worker = await startWorker({ name, ...config }, { env: { ...servers.env, ...env }, logger });
      // With workflows on this thread, the SDK installs a formatter that ignores the source maps of the tests.
      Error.prepareStackTrace = prepareStackTrace;
      afterTest(() => worker.stop({ graceMs: 0 }).catch((error) => assert.equal(error.code, 'wrong_namespace', error)));
      return worker;
    },
    /** Serves the HTTP API from this process. */
    async serve(site?: Site) {
      const http = await listen('127.0.0.1', 0);
      afterTest(() => http.close());
      http.serve(createApp(servers.backend, logger, site));
      return { url: http.url, token: (await issueToken(servers.db, 'admin')).token };
    },
    start: async (prompt = 'Go.') => (await client.startJob({ agent: 'desk', prompt })).id,
    ended: (jobId: string) => client.waitForJob(jobId, { signal: AbortSignal.timeout(50_000) }),
    /** Waits for `count` pending approvals, and gives them oldest first. */
    parked: (job: string, count = 1) =>
      until(async () => {
        const { items } = await client.listApprovals({ job, status: 'pending' });
        return items.length >= count && items.toReversed();
      }),
    answer: ({ jobId, id }, decision, more = {}) =>
      client.intervene(jobId, { kind: 'respond_to_approval', approvalId: id, decision, ...more }),
    /** A signal as a person would send it through Temporal. */
    signal: (jobId: string, payload: unknown) => temporal.workflow.getHandle(jobId).signal('intervene', payload),
    history: (jobId: string, runId?: string) => temporal.workflow.getHandle(jobId, runId).fetchHistory(),
    /** The names of the normal activities that the job's latest run has scheduled. */
    async activities(jobId: string) {
      const { events } = await temporal.workflow.getHandle(jobId).fetchHistory();
      return events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
    },
  };
}

/** A scripted model that keeps the requests it was sent. */
export function recordingModel(script: Script) {
  const requests: ScriptedRequest[] = [];
  const model = scriptedModel((request) => {
    requests.push(request);
    return Array.isArray(script) ? script[request.turn - 1] : script(request);
  });
  /** The tool results in the last request. */
  const results = () => requests.at(-1).messages.filter((message) => message.role === 'tool');
  return { model, requests, results };
}

/** An installation whose agent `desk` follows a script, with a worker running in this process. */
export async function desk(
  script: Script,
  agent: Partial<Agent> = {},
  config: Partial<Config> = {},
  on = sharedServers,
) {
  const lw = await installation(on);
  const { model, requests, results } = recordingModel(script);
  const deploy = (changes: Partial<Agent> = {}) =>
    lw.work({ ...config, agents: { desk: { model, instructions: 'Help.', ...agent, ...changes }, ...config.agents } });
  return { ...lw, model, requests, results, deploy, worker: await deploy() };
}

/** A tool that keeps each of its runs. Like any tool it is a gated write, unless `definition` says otherwise. */
export function spyTool(definition: Partial<Tool> = {}) {
  const runs = [];
  const tool = defineTool({
    description: 'A tool under test',
    input: z.looseObject({}),
    ...definition,
    run(args, ctx) {
      runs.push({ args, ctx });
      return definition.run ? definition.run(args, ctx) : 'done';
    },
  });
  return { tool, runs, args: () => runs.map((run) => run.args) };
}

/** A scripted reply with one call. */
export function call(tool: string, args: unknown = {}) {
  return { calls: [{ tool, args }] };
}
