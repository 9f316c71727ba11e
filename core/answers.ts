import type { z } from 'zod';
import { messageOf } from './errors.js';
import { asStored, findUnstorable, isDeeperThan, type Json, type JsonObject } from './json.js';
import { LIMITS } from './limits.js';
import type { Message, Reply } from './transcript.js';
import { describeIssues } from './validation.js';
import { within } from './waiting.js';

export interface OutputSchema {
  schema: z.ZodType;
  jsonSchema: JsonObject;
}

/** Asked for in words, since several providers cannot combine a response format with tools. */
export function outputInstructions({ jsonSchema }: OutputSchema): string {
  return `Your final reply must be one JSON value, and nothing else, that matches this JSON Schema:\n${JSON.stringify(jsonSchema)}`;
}

/** Reads a final reply as the agent's typed output, or says what is wrong with it. */
export async function judgeAnswer({ schema }: OutputSchema, text: string): Promise<Pick<Reply, 'output' | 'problem'>> {
  const bare = text.trim();
  const isFenced = !/^[[{"]/.test(bare) && bare.indexOf('```') < bare.lastIndexOf('```');
  const json = isFenced ? bare.slice(bare.indexOf('```') + 3, bare.lastIndexOf('```')).replace(/^json/i, '') : bare;
  try {
    const value: unknown = JSON.parse(json);
    if (isDeeperThan(value, LIMITS.nesting)) return { problem: `it is nested more than ${LIMITS.nesting} levels deep` };
    const parsed = await within(5000, () => schema.safeParseAsync(value));
    if (!parsed.success) return { problem: describeIssues(parsed.error) };
    const unstorable = findUnstorable(parsed.data, 'output');
    return unstorable
      ? { problem: `${unstorable} is not plain JSON once parsed` }
      : asStored({ output: parsed.data as Json });
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export function correctionFor(problem: string): string {
  return `That is not a valid final reply (${problem}). Reply again with only JSON that matches the schema.`;
}

/** How many invalid answers the model has given since it was last told anything new. */
export function countInvalidAnswers(messages: Message[]): number {
  const since = messages.slice(messages.findLastIndex((message) => message.role === 'user') + 1);
  return since.filter((message) => message.role === 'assistant' && message.problem !== undefined).length;
}
