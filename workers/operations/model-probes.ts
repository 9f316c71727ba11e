// A few small real calls that test each model feature that a job needs. None of the user's tools is run.
import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { callModel } from '../../activities/kernel/models/call.js';
import type { ModelFailure } from '../../activities/kernel/models/failures.js';
import { learnedWorkarounds } from '../../activities/kernel/models/workarounds.js';
import { CALL_AS_TEXT_FIX, checkReply, outputInstructions } from '../../core/kernel/turns/answers.js';
import { readCall } from '../../core/kernel/calls/calls.js';
import { jsonSchemaOf, prepareTool, type ReadyTool } from '../../core/kernel/agents/config-tools.js';
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { TokenUsage } from '../../core/kernel/turns/prices.js';
import type { CallResult } from '../../core/kernel/calls/results.js';
import { shorten } from '../../core/kernel/base/text.js';
import { callsOf, textOf, type Message, type Part, type Reply } from '../../core/kernel/turns/transcript.js';
import { failure, ok, skipped, warning, type CheckResult } from './findings.js';

const CALL_TIMEOUT_MS = 120_000;
const INSTRUCTIONS = 'This is a test of the connection. Do what is asked, in as few words as you can.';

/** A model with one set of `modelSettings`, and what the agents that use it that way need. */
export interface ModelUse extends Pick<ReadyAgent, 'definition' | 'pricer' | 'windowTokens'> {
  model: NonNullable<ReadyAgent['model']>;
  /** Each agent's tools, as one request would offer them. Identical lists appear only once. */
  toolLists: { agent: string; tools: ReadyTool[] }[];
  needsTypedAnswers: boolean;
}

const lookUp = defineTool({
  description: 'Look up the code',
  input: z.object({ reason: z.string().optional() }),
  effect: 'read',
  run: () => '',
});
const LOOK_UP = prepareTool('look_up_code', lookUp, 'look_up_code');
const sumSchema = z.object({ sum: z.number() });
const SUM = { schema: sumSchema, jsonSchema: jsonSchemaOf(sumSchema, 'output') };

type Answer = ({ v: 1; role: 'assistant' } & Reply) | { failed: CheckResult };

const fromUser = (text: string): Message => ({ v: 1, role: 'user', text });
const quote = ({ parts }: Reply) => JSON.stringify(shorten(textOf(parts, 'text').trim(), 200));

export class ModelProbe {
  /** The token usage of each call that the provider accepted. */
  readonly usages: TokenUsage[] = [];
  readonly #results = new Map<string, CallResult>();
  /** True after a failure that does not depend on the request, such as a bad API key. Further calls would fail too. */
  #isUnusable = false;

  constructor(private readonly use: ModelUse) {}

  /** Returns each step's name and result. */
  async run(): Promise<[step: string, CheckResult][]> {
    const question = fromUser(`Call ${LOOK_UP.name} once, then tell me the code.`);
    const code = String(randomInt(10_000, 100_000));
    const call = await this.#ask([question]);
    const calls = 'failed' in call ? [] : callsOf(call.parts);
    const steps: [string, CheckResult][] = [['a tool call', await checkCall(call)]];
    if ('failed' in call && this.#isUnusable) return steps;

    if ('failed' in call || calls.length === 0) {
      steps.push(['a result, a second turn and a message after a result', skipped('these need a tool call.')]);
    } else {
      for (const { callId } of calls) this.#results.set(callId, { status: 'ok', text: `The code is ${code}.` });
      const read = await this.#ask([question, call]);
      steps.push(["the call's result", checkRepeats(read, code, "a tool's result")]);
      steps.push(['a second turn with the reasoning sent back', await this.#checkSecondTurn([question, call], read)]);
      const interjection = fromUser('Never mind the code. Reply with the word pineapple.');
      const interjected = await this.#ask([question, call, interjection]);
      steps.push(['a message after a result', checkRepeats(interjected, 'pineapple', 'that message')]);
    }
    steps.push(['a typed answer', await this.#checkTypedAnswer()]);
    for (const { agent, tools } of this.use.toolLists)
      steps.push([`the schemas of ${agent}'s tools`, await this.#checkSchemas(tools)]);
    return steps;
  }

  async #checkSecondTurn(earlier: Message[], read: Answer): Promise<CheckResult> {
    if ('failed' in read) return skipped('this needs an answer to the result.');
    for (const { callId } of callsOf(read.parts)) this.#results.set(callId, { status: 'ok', text: 'As before.' });
    const messages = [...earlier, read, fromUser('Say the code again.')];
    const answer = await this.#ask(messages);
    if ('failed' in answer) return answer.failed;
    const replies = [...messages, answer].filter((message) => message.role === 'assistant');
    if (replies.some(({ request }) => request?.droppedReasoning)) {
      const what = 'the server refused its own reasoning, so each turn goes on without the reasoning before it.';
      const remedy = 'Reach the provider directly, or through a gateway that leaves requests as they are.';
      return warning('reasoning_dropped', what, remedy);
    }
    if (learnedWorkarounds(this.use.model, process.env).includes('no_reasoning_fields'))
      return ok('works without it; the server takes no reasoning back');
    const hasReasoned = replies.slice(0, -1).some(({ parts }) => parts.some(holdsReasoning));
    return ok(hasReasoned ? 'works' : 'works; the model sent no reasoning');
  }

  /** Asks for JSON output, with as many attempts as a job allows. */
  async #checkTypedAnswer(): Promise<CheckResult> {
    const messages = [fromUser('What is 2 + 3?')];
    for (let tries = 1; ; tries++) {
      const answer = await this.#ask(messages, [], `${INSTRUCTIONS}\n\n${outputInstructions(SUM)}`);
      if ('failed' in answer) return answer.failed;
      const checked = await checkReply(answer.parts, { output: SUM, tools: [], messages });
      if (checked.output !== undefined) return ok(tries === 1 ? 'works' : `works, at try ${tries}`);
      messages.push({ ...answer, ...checked });
      if (tries < LIMITS.invalidAnswers) continue;
      const report = this.use.needsTypedAnswers ? failure : warning;
      const what = `the model gave no valid JSON in ${tries} tries. It last said ${quote(answer)}.`;
      return report('invalid_output', what, 'Choose another model for agents that have an `output`.');
    }
  }

  async #checkSchemas(tools: ReadyTool[]): Promise<CheckResult> {
    const answer = await this.#ask([fromUser('Call no tool. Reply with the word ready.')], tools);
    return 'failed' in answer ? answer.failed : ok('work');
  }

  async #ask(messages: Message[], tools = [LOOK_UP], instructions = INSTRUCTIONS): Promise<Answer> {
    if (this.#isUnusable) return { failed: skipped('the provider has failed.') };
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    const transcript = { messages, results: this.#results };
    const answer = await callModel({ agent: this.use, instructions, tools, transcript, env: process.env, signal });
    if (answer.usage && !signal.aborted) this.usages.push(answer.usage);
    if ('parts' in answer) return { v: 1, role: 'assistant', parts: answer.parts, request: answer.request };

    this.#isUnusable = signal.aborted || isAboutProvider(answer.failure);
    const { code, what, fix = 'Try again when the provider has recovered' } = answer.failure;
    const late = `the model did not answer within ${CALL_TIMEOUT_MS / 1000} s.`;
    if (signal.aborted) return { failed: failure('model_timeout', late, 'Check its server, and try again.') };
    return { failed: failure(code, `${what}.`, `${fix}.`) };
  }
}

const PROVIDER_CODES = ['missing_key', 'model_unauthorized', 'model_forbidden', 'model_quota', 'model_unreachable'];

function isAboutProvider({ code, isUnknownModel }: ModelFailure): boolean {
  return PROVIDER_CODES.includes(code) || isUnknownModel === true;
}

/** Gemini's reasoning is a signature on a text or a call. */
function holdsReasoning(part: Part): boolean {
  if (part.type === 'reasoning') return Boolean(part.text || part.metadata || part.fields?.details);
  return Object.values(part.metadata ?? {}).some((fields) => fields.thoughtSignature);
}

async function checkCall(answer: Answer): Promise<CheckResult> {
  if ('failed' in answer) return answer.failed;
  const [call] = callsOf(answer.parts);
  if (call) {
    const read = await readCall([LOOK_UP], call, 0);
    if (!('problem' in read)) return ok('works');
    return failure('no_tool_call', `the model's call could not be run: ${read.problem}.`, `${CALL_AS_TEXT_FIX}.`);
  }
  const { problemCode } = await checkReply(answer.parts, { output: undefined, tools: [LOOK_UP.name], messages: [] });
  const what = problemCode ? 'the model wrote the call as text' : 'the model did not call the tool, and said';
  return failure(problemCode ?? 'no_tool_call', `${what}: ${quote(answer)}.`, `${CALL_AS_TEXT_FIX}.`);
}

/** A server may accept a request and drop part of it, so check that the reply repeats the expected text. */
function checkRepeats(answer: Answer, expected: string, source: string): CheckResult {
  if ('failed' in answer) return answer.failed;
  if (textOf(answer.parts, 'text').toLowerCase().includes(expected)) return ok('works');
  const what = `the server took the request, but the reply does not show that the model read ${source}: ${quote(answer)}.`;
  return warning('model_inattentive', what, "Check the server's chat template, or choose another model.");
}
