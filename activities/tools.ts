import { z } from 'zod';
import type { AgentInfo } from '../core/agents.js';
import { argsHash, parseArguments, readInput } from '../core/arguments.js';
import { describeTool, prepareTool, type ReadyTool } from '../core/config-tools.js';
import { defineTool } from '../core/definitions.js';
import { foreignId } from '../core/ids.js';
import { REVIEW } from '../core/investigations/agents.js';
import { LIMITS } from '../core/limits.js';
import { skillTools } from '../core/releases/skill-tool.js';
import { denied, notRun, READ_RESULT, screenful } from '../core/results.js';
import { shorten } from '../core/text.js';
import type { CallPart, Transcript } from '../core/transcript.js';
import { findUsersCall, type NewCall } from '../store/calls.js';
import type { Sql } from '../store/database.js';
import type { JobRow } from '../store/jobs.js';
import { attemptTools } from './maintenance/tools.js';
import type { JobPolicy } from './policy.js';
import { loadRelease } from './releases.js';
import { agentOf, type Services } from './services.js';
import { steadyTools } from './steady-tools.js';

const readResultInput = z.object({ callId: foreignId, offset: z.int().nonnegative() });

function readResultTool({ db }: Services): ReadyTool {
  const tool = defineTool({
    description: 'Read on in a tool result of which you were shown an excerpt.',
    input: readResultInput,
    effect: 'read',
    async run({ callId, offset }, { user }) {
      const output = (await findUsersCall(db, user.id, callId))?.output;
      if (!output) throw new Error(`there is no stored result for ${callId}`);
      return screenful(callId, output.text, Math.min(offset, output.text.length));
    },
  });
  return prepareTool(READ_RESULT, tool, READ_RESULT);
}

/** All of a job's tools, before policy. It asks only the store, so it may run under the job's lock. */
export async function toolsOf(services: Services, sql: Sql, job: JobRow): Promise<ReadyTool[]> {
  const agent = agentOf(services, job);
  if (!agent) return [];
  const skills = skillTools(await loadRelease(sql, agent, job.releaseId));
  return [
    ...steadyTools(services, agent),
    ...skills,
    ...(await attemptTools(services, sql, agent, job)),
    ...(await services.mcp.pinned(sql, job, agent)),
  ];
}

/** The agents as a worker publishes them, with the tools that their environments and servers have now. */
export function describeAgents(services: Services): Promise<AgentInfo[]> {
  return Promise.all(
    [...services.config.agents.values()].map(async (agent) => {
      const tools = [
        ...steadyTools(services, agent),
        ...skillTools(agent.release),
        ...(await attemptTools(services, services.db, agent)),
        ...(await services.mcp.current(agent)),
      ];
      return { ...agent.info, tools: tools.map(describeTool) };
    }),
  );
}

export async function findTool(
  services: Services,
  sql: Sql,
  job: JobRow,
  name: string,
): Promise<ReadyTool | undefined> {
  if (name === READ_RESULT) return readResultTool(services);
  if (name === REVIEW) return agentOf(services, job)?.review;
  return (await toolsOf(services, sql, job)).find((tool) => tool.name === name);
}

/** The way to read on, once there is something to read on in. */
export function readingTools(services: Services, transcript: Transcript): ReadyTool[] {
  const hasExcerpt = [...transcript.results.values()].some((result) => result.excerptOf !== undefined);
  return hasExcerpt ? [readResultTool(services)] : [];
}

export interface Judging {
  /** Offered or not: the model may remember a tool from before its user lost it. */
  tools: ReadyTool[];
  policy: JobPolicy;
  /** A call that needs approval may skip the step that would say so. */
  asksAtOnce: boolean;
}

/** Decides what a model's call is. One that cannot run gets its result here, for the model to read. */
export async function judgeCall(
  { tools, policy, asksAtOnce }: Judging,
  part: CallPart,
  position: number,
): Promise<NewCall> {
  const tool = tools.find(({ name }) => name === part.tool);
  const read = readInput(part.input);
  const call = {
    id: part.callId,
    tool: part.tool,
    effect: tool?.effect ?? 'read',
    input: 'args' in read ? read.args : null,
  };
  const refuse = (why: string): NewCall => ({
    ...call,
    gated: false,
    args: null,
    argsHash: null,
    result: notRun('invalid', `${why}.`),
  });

  if (position >= LIMITS.callsPerReply) return refuse(`one reply may hold at most ${LIMITS.callsPerReply} calls`);
  if (!tool) {
    const known =
      tools
        .filter((each) => policy.offers(each))
        .map(({ name }) => name)
        .join(', ') || 'none';
    return refuse(`there is no tool ${JSON.stringify(shorten(part.tool, 100))}. Your tools: ${known}`);
  }
  if (!policy.offers(tool)) return { ...refuse(''), result: denied(policy.rule(tool, {})) };
  const parsed = 'args' in read ? await parseArguments(tool, read.args) : read;
  if ('problem' in parsed) return refuse(parsed.problem);
  const ruling = policy.rule(tool, parsed.args);
  return {
    ...call,
    gated: asksAtOnce && ruling.action === 'ask' && !tool.isQuestion && !tool.definition.preview,
    args: parsed.args,
    argsHash: argsHash(tool, parsed.args),
    result: ruling.action === 'deny' ? denied(ruling) : null,
  };
}
