import type { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { asStored, findUnstorable, isDeeperThan, isRecord, type Json, type JsonObject } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { isCallAsText } from './text-calls.js';
import { callsOf, textOf, type Message, type Part, type Reply } from './transcript.js';
import { describeIssues } from '../base/validation.js';
import { within } from '../base/timeouts.js';

export interface OutputSchema {
  schema: z.ZodType;
  jsonSchema: JsonObject;
}

/** The schema goes in the prompt, because several providers cannot combine a response format with tools. */
export function outputInstructions({ jsonSchema }: OutputSchema): string {
  return `Your final reply must be one JSON value, and nothing else, that matches this JSON Schema:\n${JSON.stringify(jsonSchema)}`;
}

export type CheckedReply = Pick<Reply, 'output' | 'problem' | 'problemCode'>;

interface Asked {
  output: OutputSchema | undefined;
  /** The names of the tools that the model was offered. */
  tools: string[];
  messages: Message[];
}

/** Whether a reply without calls is the agent's answer. It gives the answer's typed value, or what is wrong. */
export async function checkReply(parts: Part[], { output, tools, messages }: Asked): Promise<CheckedReply> {
  if (callsOf(parts).length > 0) return {};
  const text = textOf(parts, 'text');
  const parsed = output ? await parseTypedAnswer(output, text) : {};
  const made = repliesSinceUser(messages).flatMap((reply) => callsOf(reply.parts));
  const isValidOutput = parsed.output !== undefined;
  if (!isCallAsText(text, { offered: tools, made, isValidOutput })) return parsed;
  if (output && isValidOutput && hasDeclaredKeys(output, JSON.parse(jsonIn(text)))) return parsed;
  return { problem: 'the model wrote a tool call as text, so nothing ran', problemCode: 'call_as_text' };
}

/** An output such as a plan may be meant to look like a call. That is assumed only if the schema names its keys. */
function hasDeclaredKeys({ jsonSchema }: OutputSchema, value: unknown): boolean {
  const declared = JSON.stringify(jsonSchema);
  return [value]
    .flat()
    .every((item) => isRecord(item) && Object.keys(item).every((key) => declared.includes(`"${key}":`)));
}

/** Reads a final reply as the agent's typed output, or says what is wrong with it. */
export async function parseTypedAnswer({ schema }: OutputSchema, text: string): Promise<CheckedReply> {
  try {
    const value: unknown = JSON.parse(jsonIn(text));
    if (isDeeperThan(value, LIMITS.nesting)) return { problem: `it is nested more than ${LIMITS.nesting} levels deep` };
    const parsed = await within(5000, () => schema.safeParseAsync(value));
    if (!parsed.success) return { problem: describeIssues(parsed.error) };
    const unstorable = findUnstorable(parsed.data, 'output');
    if (unstorable) return { problem: `${unstorable} is not plain JSON once parsed` };
    return asStored({ output: parsed.data as Json });
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

function jsonIn(text: string): string {
  const bare = text.trim();
  const isFenced = !/^[[{"]/.test(bare) && bare.indexOf('```') < bare.lastIndexOf('```');
  return isFenced ? bare.slice(bare.indexOf('```') + 3, bare.lastIndexOf('```')).replace(/^json/i, '') : bare;
}

export function correctionFor({ problem, problemCode }: CheckedReply): string {
  return problemCode === 'call_as_text'
    ? 'You wrote a tool call as text, so nothing ran. To use a tool, call it through the tool-calling interface. If you meant to answer, answer without writing out a call.'
    : `That is not a valid final reply (${problem}). Reply again with only JSON that matches the schema.`;
}

/** The error that fails the job, if this reply reaches the limit on invalid answers. */
export function invalidAnswerError({ problem, problemCode }: CheckedReply, earlier: Message[]) {
  if (problem === undefined) return undefined;
  const replies = repliesSinceUser(earlier);
  // A real call shows that the model can make one, so only the replies after the last real call count.
  const lastWithCall = replies.findLastIndex((reply) => callsOf(reply.parts).length > 0);
  const counted = problemCode ? replies.slice(lastWithCall + 1) : replies;
  const count = counted.filter((reply) => reply.problem !== undefined && reply.problemCode === problemCode).length + 1;
  if (count < LIMITS.invalidAnswers) return undefined;
  if (problemCode) {
    const what = `the model wrote a tool call as text ${count} times, and none of that was run`;
    return { code: problemCode, what, fix: CALL_AS_TEXT_FIX };
  }
  const what = `the model's answer did not match the agent's output ${count} times (${problem})`;
  return { code: 'invalid_output', what, fix: 'Loosen the schema or improve the instructions' };
}

export const CALL_AS_TEXT_FIX = "Choose a model that can call tools, or turn on its server's parser for tool calls";

/** The model's replies since the last user message. */
export function repliesSinceUser(messages: Message[]): Reply[] {
  const since = messages.slice(messages.findLastIndex((message) => message.role === 'user') + 1);
  return since.filter((message) => message.role === 'assistant');
}
