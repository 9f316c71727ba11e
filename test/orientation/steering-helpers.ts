import { call, installation, recordingModel, spyTool, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { obeying } from '../untrusted/helpers.js';
import { newMember } from './helpers.js';

export const CURRENT = call('orientation_current');
export const PAY = call('pay');
export const stage = (scope, text, more = {}) => call('orientation_stage', { scope, text, ...more });
/** Adopts the revision that the job staged last, unless `more` names another. */
export const adopt = (more = {}) => call('orientation_adopt', { revision: '$STAGED', ...more });

/** Makes the replies that its prompt lists. */
export function steering(request) {
  const told = request.messages.map(({ text }) => text).join('\n');
  const staged = [...told.matchAll(/"status":"(?:staged|offered)","revision":"(\w+)"/g)].at(-1)?.[1];
  return JSON.parse(JSON.stringify(obeying(request)).replaceAll('$STAGED', staged));
}

/** An agent with `selfSteering`, a sub-agent that has it too, and a member. `pay` asks, and `read_email` is untrusted. */
export async function selfSteering(definition = {}, config = {}) {
  const lw = await installation();
  const [agent, helper] = [uniqueName('a'), uniqueName('h')];
  const { model, requests } = recordingModel(steering);
  const send = spyTool({ approval: false });
  const tools = { pay: spyTool().tool, send: send.tool, read_email: spyTool({ effect: 'read', untrusted: true }).tool };
  const base = { model, instructions: 'Help.', selfSteering: true, tools };
  const agents = {
    [agent]: { ...base, tools: { ...tools, helper: { agent: helper } }, ...definition },
    [helper]: base,
  };
  await lw.work({ ...config, agents });

  function person(client) {
    const start = async (...replies) => (await client.startJob({ agent, prompt: JSON.stringify(replies) })).id;
    const ended = (id) => client.waitForJob(id, { signal: AbortSignal.timeout(50_000) });
    return {
      ...client,
      start,
      ended,
      run: async (...replies) => ended(await start(...replies)),
      asked: (job) => until(async () => (await client.listApprovals({ job, status: 'pending' })).items[0]),
      answer: ({ jobId, id }, decision, more = {}) =>
        client.intervene(jobId, { kind: 'respond_to_approval', approvalId: id, decision, ...more }),
      /** What the job's calls gave, parsed if it is JSON. */
      async results(job) {
        const { items } = await client.readLog(job, { limit: 200 });
        const results = items.filter(({ type }) => type === 'tool_result');
        return results.map(({ text }) => (text.startsWith('{') ? JSON.parse(text) : text));
      },
    };
  }
  const member = async () => person(await newMember(lw));
  /** The system prompt of the latest model call. */
  const told = () => requests.at(-1).instructions;
  return { ...lw, agent, helper, requests, told, send, member, user: await member(), admin: person(lw.client) };
}
