// Recognises a tool call that a model wrote as text instead of through the tool-calling API. Such text is never run. It
// is detected only so that it is not accepted as the final answer.
import { tryOr } from '../base/errors.js';
import { digest } from '../base/ids.js';
import { isDeeperThan } from '../base/json.js';
import { LIMITS } from '../base/limits.js';
import { isCallOf, readBrokenJsonCall, readCodeCall, readJsonCalls } from './text-call-forms.js';
import { readNameBefore, readTagCall, type WrittenCall } from './text-call-forms.js';
import type { CallPart } from './transcript.js';

/** How open models' chat templates begin a call, such as `<tool_call>`, `[TOOL_CALLS]` and `<|python_tag|>`. */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_calls?|toolcall|tools>\s*\{|tool_use|(?:start_)?function_calls?|invoke name=|function=)|\[TOOL_(?:CALLS|REQUEST)\]|<[|｜](?:python_tag|tool[_▁]calls?|DSML)|\bto=functions\./i;

/** Words with which a model says that it is about to act. */
const ANNOUNCEMENT =
  /\b(I['’]ll|I will|I['’]m going to|I am going to|I need to|let me|calling)\b(?! (not|explain|show|describe|know))/i;

/** How much of the text on each side of a JSON object is looked at. */
const NEARBY_CHARS = 200;

/** Text that is longer, or nested too deeply, is known as a call only by how it starts. */
const PARSED_CHARS = 1_000_000;

interface Known {
  /** The names of the tools that the model has. */
  offered: string[];
  /** The calls that it has made properly. A reply may quote one as it reports on it. */
  made?: Pick<CallPart, 'tool' | 'input'>[];
  /** The reply is a valid typed answer, so only a call with both a name and arguments counts. */
  isValidOutput?: boolean;
}

/** Whether a reply without real calls is a call of one of the tools, begins or ends with one, or announces one. */
export function isCallAsText(reply: string, { offered, made = [], isValidOutput = false }: Known): boolean {
  if (offered.length === 0) return false;
  const isOffered = (call: WrittenCall) =>
    offered.some((tool) => isCallOf(tool, call)) &&
    (call.form === 'json' || !isValidOutput) &&
    // After a call, a value under the tool's name is more likely its result.
    !(call.form === 'label' && made.some(({ tool }) => isCallOf(tool, call)));
  const text = reply.trim();
  const whole = withoutFence(text);
  // In valid JSON, anything else that looks like a call is quoted.
  const json = parse(whole);
  if (json !== undefined) return readJsonCalls(json).some(isOffered);
  if (readCodeCall(whole).some(isOffered) || hasCallMarkup(whole, offered)) return true;

  const isNew = (call: WrittenCall) => isOffered(call) && !made.some((each) => isQuoteOf(each, call));
  const ending = lastBlockOf(text);
  if (readCodeCall(ending).some(isNew) || readTagCall(whole).some(isOffered)) return true;
  for (const [start, end] of jsonObjectsIn(text)) {
    const before = text.slice(Math.max(0, start - NEARBY_CHARS), start);
    const after = text.slice(end, end + NEARBY_CHARS);
    const opensReply = start < NEARBY_CHARS && hasNoWords(before);
    const closesReply = text.length - end < NEARBY_CHARS && hasNoWords(after);
    // If a question follows, the model is asking for permission to make the call.
    const isAnnounced = ANNOUNCEMENT.test(before) && hasNoWords(after.split('\n', 1).join()) && !after.includes('?');
    if (!opensReply && !closesReply && !isAnnounced) continue;

    const object = text.slice(start, end);
    const value = parse(object);
    const calls = value === undefined ? readBrokenJsonCall(object) : readJsonCalls(value);
    const named = [...calls.filter(({ form }) => form === 'json'), ...readNameBefore(before, object)];
    if (named.some(opensReply || isAnnounced ? isOffered : isNew)) return true;
  }
  return false;
}

function isQuoteOf({ tool, input }: Pick<CallPart, 'tool' | 'input'>, call: WrittenCall): boolean {
  if (!isCallOf(tool, call)) return false;
  if (call.form === 'json') return digest(parse(call.args) ?? null) === digest(parse(input) ?? {});
  // Code is not parsed: it is enough that it has no word which the real arguments lack.
  const wordsOf = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const known = new Set(wordsOf(input));
  return wordsOf(call.args).every((word) => known.has(word));
}

/** Markup inside a sentence or a code block is a mention, not a call. */
function hasCallMarkup(text: string, tools: string[]): boolean {
  const prose = text.replace(/```[^]*?```|`[^`\n]*`/g, '');
  const found = CALL_MARKUP.exec(prose);
  if (!found) return false;
  const following = prose.slice(found.index, found.index + 300);
  const hasCallAfter = /[{=]/.test(following) && following.split(/[^\w-]+/).some((word) => tools.includes(word));
  return found.index === 0 || prose[found.index - 1] === '\n' || hasCallAfter;
}

/** Where each outermost `{"…}` starts and ends. One that is never closed runs to the end of the text. */
function* jsonObjectsIn(text: string): Generator<[start: number, end: number]> {
  const opening = /\{\s{0,40}["']/g;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    let [at, depth, isInString] = [found.index, 0, false];
    do {
      const char = text[at++];
      if (char === '"') isInString = !isInString;
      else if (isInString && char === '\\') at++;
      else if (!isInString && char === '{') depth++;
      else if (!isInString && char === '}') depth--;
    } while (depth > 0 && at < text.length);
    yield [found.index, at];
    opening.lastIndex = at;
  }
}

/** Only punctuation, tags and the marks of a code block. */
function hasNoWords(text: string): boolean {
  return !/[\p{L}\p{N}]/u.test(text.replace(/```\w*|<[^<>]*>/g, ''));
}

/** The code block that ends the text, or else its last line. */
function lastBlockOf(text: string): string {
  const fence = text.endsWith('```') ? text.lastIndexOf('```', text.length - 6) : -1;
  return fence >= 0 ? withoutFence(text.slice(fence)) : text.slice(text.lastIndexOf('\n') + 1).trim();
}

function withoutFence(text: string): string {
  const inside = /^```(?:\w*\r?\n|json)?([^]*)```$/.exec(text)?.[1];
  return inside === undefined || inside.includes('\n```') ? text : inside.trim();
}

function parse(text: string): unknown {
  const value = text.length > PARSED_CHARS ? undefined : tryOr((): unknown => JSON.parse(text), undefined);
  return isDeeperThan(value, LIMITS.nesting) ? undefined : value;
}
