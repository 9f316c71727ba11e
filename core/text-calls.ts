// Recognises a tool call that a model wrote as text, because it or its server did not use the protocol's form.
// Such text is never run: it is only kept from passing as an answer.
import { isRecord } from './json.js';

/** How open models' chat templates begin a call. */
const CALL_MARKUP =
  /<(?:\w+:)?(?:tool_calls?|toolcall|tools>\s*\{|tool_use|function_calls?|invoke name=|function=)|\[TOOL_(?:CALLS|REQUEST)\]|<[|｜](?:python_tag|tool[_▁]calls?|DSML)|\bto=functions\./i;

const NAME_KEYS = ['name', 'tool', 'tool_name', 'function', 'function_name', 'action', 'recipient_name'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'params', 'input', 'tool_input', 'action_input'];
const WRAPPER_KEYS = ['tool_calls', 'tool_call', 'function_call', 'functionCall', 'function', 'tool_uses'];
const OTHER_KEYS = ['id', 'type'];

interface Tools {
  offered: string[];
  /** Those that have been called properly. A reply may quote such a call as it reports on it. */
  called: string[];
}

/** Whether a reply without real calls is, or ends with, a call of one of the tools. */
export function isCallAsText(reply: string, { offered, called }: Tools): boolean {
  if (offered.length === 0) return false;
  const text = reply.trim();
  const whole = withoutFence(text);
  // In valid JSON, anything else that looks like a call is quoted.
  const json = parse(whole);
  if (json !== undefined) return isJsonCall(json, offered);
  if (isCall(whole, offered) || beginsAsJsonCall(whole, offered) || hasCallMarkup(text, offered)) return true;

  const uncalled = offered.filter((name) => !called.includes(name));
  return endingsOf(text).some((ending) => isCall(ending, uncalled));
}

function isCall(text: string, tools: string[]): boolean {
  const asInCode = /^\[?(?:print\()?(?:\w+\.)?([\w-]+)\([^]*\)\]?;?$/.exec(text)?.[1];
  return asInCode ? tools.includes(asInCode) : isJsonCall(parse(text), tools);
}

/** For JSON that is broken, or is followed by more calls or by words. */
function beginsAsJsonCall(text: string, tools: string[]): boolean {
  const start = /^\[?\s*\{\s*(?:"type":\s*"\w+",\s*)?["'](?:name|tool)["']:\s*["']([\w-]+)["'],\s*["'](\w+)["']/;
  const [, name = '', nextKey = ''] = start.exec(text) ?? [];
  return tools.includes(name) && ARGUMENT_KEYS.includes(nextKey);
}

function isJsonCall(value: unknown, tools: string[], depth = 0): boolean {
  if (depth > 4) return false;
  if (Array.isArray(value)) return value.some((item) => isJsonCall(item, tools, depth + 1));
  if (!isRecord(value)) return false;
  if (WRAPPER_KEYS.some((key) => isJsonCall(value[key], tools, depth + 1))) return true;

  const namesTool = (key: string) => {
    const name = value[key];
    return typeof name === 'string' && tools.includes(name.replace(/^functions\./, ''));
  };
  const nameKey = NAME_KEYS.find(namesTool);
  if (!nameKey) return false;
  const others = Object.keys(value).filter((key) => key !== nameKey && !OTHER_KEYS.includes(key));
  return others.some((key) => ARGUMENT_KEYS.includes(key)) || (others.length === 0 && nameKey !== 'action');
}

/** Markup in a sentence or in a code block is only mentioned, unless the block is the whole reply. */
function hasCallMarkup(text: string, tools: string[]): boolean {
  const prose = withoutFence(text).replace(/```[^]*?```|`[^`\n]*`/g, '');
  const found = CALL_MARKUP.exec(prose);
  if (!found) return false;
  const following = prose.slice(found.index, found.index + 300);
  const hasCallAfter = /[{=]/.test(following) && following.split(/[^\w-]+/).some((word) => tools.includes(word));
  return found.index === 0 || prose[found.index - 1] === '\n' || hasCallAfter;
}

/** What may be a call after some words of introduction: a last code block, the last line, or JSON from its first brace. */
function endingsOf(text: string): string[] {
  const fence = text.endsWith('```') ? text.lastIndexOf('```', text.length - 6) : -1;
  if (fence >= 0) return [withoutFence(text.slice(fence))];
  return [text.slice(text.lastIndexOf('\n') + 1).trim(), text.slice(Math.max(0, text.search(/[[{]/)))];
}

function withoutFence(text: string): string {
  const inside = /^```(?:\w*\n|json)?([^]*)```$/.exec(text)?.[1];
  return inside === undefined || inside.includes('\n```') ? text : inside.trim();
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
