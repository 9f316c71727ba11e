import { z } from 'zod';
import { prepareConfig } from '../../../core/features.js';
import { newId } from '../../../core/kernel/base/ids.js';
import { insertJob } from '../../../store/kernel/jobs/starts.js';
import { fileReport } from '../../../store/maintenance/cases/sightings.js';
import { claimCase, releaseCase } from '../../../store/maintenance/cases/claims.js';
import { scriptedModel } from '../../../testing/index.js';
import { publishAgents } from '../../support/publish.js';
import { installation, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { LIFECYCLE } from '../../../store/features.js';

/** Each job's prompt is its script, as JSON. The reply `'fail'` is a model call that is rejected. */
function followPrompt({ messages, turn }) {
  const reply = JSON.parse(messages[0].text)[turn - 1] ?? 'Done.';
  if (reply === 'fail') throw Object.assign(new Error('no good'), { statusCode: 400 });
  return reply;
}

/** An agent that has opted in, its maintainer, and a new user. Only with `worker` do their jobs run. The maintainer is disabled. */
export async function maintained({ worker = true, agent: more = {}, maintainer = {}, config: rest = {} } = {}) {
  const lw = await installation();
  const [agent, mender, user] = [uniqueName('a'), uniqueName('m'), uniqueName('u')];
  const { model, requests, results } = recordingModel(followPrompt);
  const tools = {
    pay: spyTool({ input: z.object({ amount: z.number() }), approval: { editable: ['amount'] } }).tool,
    look: spyTool({ effect: 'read', run: () => Promise.reject(new Error('no such ledger')) }).tool,
  };
  const agents = {
    [agent]: { model, instructions: 'Help.', tools, maintenance: { threshold: 2, frontier: true }, ...more },
    [mender]: {
      model: scriptedModel([]),
      instructions: 'Mend.',
      maintains: {},
      schedule: { every: '365d' },
      ...maintainer,
    },
  };
  const config = prepareConfig({ name: lw.name, agents, ...rest }, {});
  const work = () => lw.work({ agents, ...rest });
  const infos = [...config.agents.values()].map(({ info }) => info);
  await (worker ? work() : publishAgents(lw.backend, config, infos));
  await lw.client.updateAgent(mender, { enabled: false });
  const { token } = await lw.client.createUser({ id: user });
  const client = lw.client.as(user);

  const start = async (script: unknown[], as = client) =>
    (await as.startJob({ agent, prompt: JSON.stringify(script) })).id;
  const ended = (id: string, as = client) => as.waitForJob(id, { signal: AbortSignal.timeout(50_000) });
  /** A job's row that no worker takes. */
  const idleJob = (userId = user) =>
    lw.db.begin((sql) =>
      insertJob(sql, { id: newId('job'), agent: infos[0], taskQueue: 'nowhere', userId, prompt: 'Go.' }, LIFECYCLE),
    );

  return {
    lw,
    agent,
    mender,
    user,
    token,
    client,
    requests,
    results,
    work,
    start,
    ended,
    idleJob,
    run: async (script: unknown[], as = client) => ended(await start(script, as), as),
    frontier: async () => (await client.getFrontier()).items,
    /** Files a report from a job of its own, and gives the case's id. */
    report: async (summary: string, cited = []) => {
      const job = await idleJob();
      return lw.db.begin((sql) => fileReport(sql, job, { callId: newId('call'), summary, cited }));
    },
    claim: (job) => lw.db.begin((sql) => claimCase(sql, job, [agent])),
    release: (job, next) => lw.db.begin((sql) => releaseCase(sql, job.id, next, 'Because.')),
  };
}
