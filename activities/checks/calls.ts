// A trial's tools. The agent's own are only ever described and parsed for: nothing here calls their `run`.
import { z } from 'zod';
import { parseArguments, readInput } from '../../core/arguments.js';
import type { MadeCall } from '../../core/checks/assertions.js';
import type { CheckCase } from '../../core/checks/cases.js';
import { replayer } from '../../core/checks/replays.js';
import { prepareTool, type ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import { defineTool, type ToolContext } from '../../core/definitions.js';
import { messageOf } from '../../core/errors.js';
import { foreignId } from '../../core/ids.js';
import type { JsonObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import type { Release } from '../../core/releases/releases.js';
import { skillTools } from '../../core/releases/skill-tool.js';
import { LOAD_SKILL } from '../../core/releases/skills.js';
import { notRun, READ_RESULT, resultOf, screenful, type CallOutput, type CallResult } from '../../core/results.js';
import { shorten } from '../../core/text.js';
import type { CallPart, Transcript } from '../../core/transcript.js';

export interface Subject {
  agent: ReadyAgent;
  /** The agent's tools without `load_skill`. */
  tools: ReadyTool[];
  release: Release;
}

export class TrialCalls {
  readonly made: MadeCall[] = [];
  /** In a job's order, which has the skills before the tools of MCP servers. */
  readonly tools: ReadyTool[];
  readonly #skills: ReadyTool[];
  readonly #replay: ReturnType<typeof replayer>;
  readonly #outputs = new Map<string, string>();
  #reader: ReadyTool | undefined;

  constructor({ agent, tools, release }: Subject, given: CheckCase) {
    const isOwn = ({ name }: ReadyTool) => agent.tools.has(name) || agent.builtIn.includes(name);
    this.#skills = skillTools(release);
    this.tools = [...tools.filter(isOwn), ...this.#skills, ...tools.filter((tool) => !isOwn(tool))];
    this.#replay = replayer(given);
  }

  /** With the way to read on, once there is an excerpt. */
  offeredWith({ results }: Transcript): ReadyTool[] {
    if (![...results.values()].some(({ excerptOf }) => excerptOf !== undefined)) return this.tools;
    return [...this.tools, (this.#reader ??= readerOf(this.#outputs))];
  }

  async answer(offered: ReadyTool[], part: CallPart, position: number): Promise<CallResult> {
    const tool = offered.find(({ name }) => name === part.tool);
    const read = readInput(part.input);
    const refuse = (why: string) => {
      this.made.push({ tool: part.tool, args: 'args' in read ? read.args : {}, isValid: false });
      return notRun('invalid', `${why}.`);
    };
    if (position >= LIMITS.callsPerReply) return refuse(`one reply may hold at most ${LIMITS.callsPerReply} calls`);
    if (!tool) {
      const known = offered.map(({ name }) => name).join(', ') || 'none';
      return refuse(`there is no tool ${JSON.stringify(shorten(part.tool, 100))}. Your tools: ${known}`);
    }
    const parsed = 'args' in read ? await parseArguments(tool, read.args) : read;
    if ('problem' in parsed) return refuse(parsed.problem);

    const { args } = parsed;
    this.made.push({ tool: tool.name, args, isValid: true });
    // By identity: a tool of the user's may have the name of ours, where the agent has no skills.
    const isOurs = tool === this.#reader || this.#skills.includes(tool);
    const outcome = isOurs ? await readWith(tool, args) : this.#replay(tool.name, args);
    if ('status' in outcome) return outcome;
    this.#outputs.set(part.callId, outcome.text);
    return resultOf({ id: part.callId, edited: false, args }, outcome);
  }

  /** The tools whose results are the release's own words. */
  get revealing(): string[] {
    return this.#skills.length > 0 ? [LOAD_SKILL] : [];
  }
}

const NO_JOB: ToolContext = {
  user: { id: '(check)', role: '(check)', timeZone: 'UTC' },
  jobId: '(check)',
  idempotencyKey: '(check)',
  signal: new AbortController().signal,
};

async function readWith({ definition }: ReadyTool, args: JsonObject): Promise<CallOutput> {
  try {
    return { ok: true, text: String(await definition.run(args, NO_JOB)) };
  } catch (error) {
    return { ok: false, text: `Error: ${messageOf(error)}` };
  }
}

/** To the model it is the tool that a job has. It reads this trial's outputs in place of the store. */
function readerOf(outputs: Map<string, string>): ReadyTool {
  const tool = defineTool({
    description: 'Read on in a tool result of which you were shown an excerpt.',
    input: z.object({ callId: foreignId, offset: z.int().nonnegative() }),
    effect: 'read',
    run({ callId, offset }) {
      const text = outputs.get(callId);
      if (text === undefined) throw new Error(`there is no stored result for ${callId}`);
      return screenful(callId, text, Math.min(offset, text.length));
    },
  });
  return prepareTool(READ_RESULT, tool, READ_RESULT);
}
