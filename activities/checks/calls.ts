// The tool calls of a trial. The agent's own tools are described and their arguments parsed, but they are never run.
import { needsResultReader, readCall, readResultTool } from '../../core/kernel/calls/calls.js';
import type { MadeCall } from '../../core/checks/assertions.js';
import type { CheckCase } from '../../core/checks/cases.js';
import { replayer } from '../../core/checks/replays.js';
import type { ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import { messageOf } from '../../core/kernel/base/errors.js';
import type { JsonObject } from '../../core/kernel/base/json.js';
import type { Release } from '../../core/releases/releases.js';
import { skillTools } from '../../core/releases/skill-tool.js';
import { LOAD_SKILL } from '../../core/releases/skills.js';
import { notRun, resultOf, type CallOutput, type CallResult } from '../../core/kernel/calls/results.js';
import type { CallPart, Transcript } from '../../core/kernel/turns/transcript.js';

export interface AgentUnderTest {
  agent: ReadyAgent;
  /** The agent's tools without `load_skill`. */
  tools: ReadyTool[];
  release: Release;
}

export class TrialCalls {
  readonly made: MadeCall[] = [];
  /** In the same order as in a job: the agent's own tools, then skills, then MCP tools. */
  readonly tools: ReadyTool[];
  readonly #skills: ReadyTool[];
  readonly #replay: ReturnType<typeof replayer>;
  readonly #outputs = new Map<string, string>();
  #reader: ReadyTool | undefined;

  constructor({ agent, tools, release }: AgentUnderTest, given: CheckCase) {
    const isOwn = ({ name }: ReadyTool) => agent.tools.has(name) || agent.builtIn.includes(name);
    this.#skills = skillTools(release);
    this.tools = [...tools.filter(isOwn), ...this.#skills, ...tools.filter((tool) => !isOwn(tool))];
    this.#replay = replayer(given);
  }

  /** Adds the tool that reads the rest of a long result when it is needed, as a job does. */
  offeredWith(transcript: Transcript): ReadyTool[] {
    if (!needsResultReader(this.tools, transcript)) return this.tools;
    return [...this.tools, (this.#reader ??= readResultTool(async (callId) => this.#outputs.get(callId)))];
  }

  async answer(offered: ReadyTool[], part: CallPart, position: number): Promise<CallResult> {
    const read = await readCall(offered, part, position);
    if ('problem' in read) {
      this.made.push({ tool: part.tool, args: read.input ?? {}, isValid: false });
      return notRun('invalid', `${read.problem}.`);
    }
    const { tool, args } = read;
    this.made.push({ tool: tool.name, args, isValid: true });
    // Compare objects, not names: an agent without skills may have its own tool called `load_skill`.
    const isOurs = tool === this.#reader || this.#skills.includes(tool);
    const outcome = isOurs ? await readWith(tool, args) : this.#replay(tool.name, args);
    if ('status' in outcome) return outcome;
    this.#outputs.set(part.callId, outcome.text);
    return resultOf({ id: part.callId, edited: false, args }, outcome);
  }

  /** The tools whose results quote the release's text. */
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
