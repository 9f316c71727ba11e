// The forms in which models write a tool call as text: as JSON, or as in a program.
import { isRecord } from './json.js';

export interface WrittenCall {
  /** As the model spelt it. */
  name: string;
  /** Undefined in a short form, such as `{"name": "restock"}`, which may also be plain data. */
  args?: string;
}

const NAME_KEYS = ['name', 'tool', 'tool_name', 'toolName', 'function', 'function_name', 'action', 'recipient_name'];
const ARGUMENT_KEYS = ['arguments', 'parameters', 'args', 'params', 'input', 'tool_input', 'action_input'];
const WRAPPER_KEYS = ['tool_calls', 'tool_call', 'function_call', 'functionCall', 'function', 'tool_uses', 'action'];
const OTHER_KEYS = ['id', 'type'];

/** Such as `{"name": "restock", "arguments": {}}`, alone, in a list or under a key such as `tool_calls`. */
export function readJsonCalls(value: unknown, depth = 0): WrittenCall[] {
  if (depth > 4) return [];
  if (Array.isArray(value)) return value.flatMap((item) => readJsonCalls(item, depth + 1));
  if (!isRecord(value)) return [];
  const wrapped = WRAPPER_KEYS.flatMap((key) => readJsonCalls(value[key], depth + 1));
  if (wrapped.length > 0) return wrapped;

  const argumentKey = ARGUMENT_KEYS.find((key) => key in value);
  const names = NAME_KEYS.map((key) => value[key]).filter((name) => typeof name === 'string');
  if (argumentKey) return names.map((name) => ({ name, args: JSON.stringify(value[argumentKey]) }));

  const [key, ...more] = Object.keys(value).filter((each) => !OTHER_KEYS.includes(each));
  if (key === undefined || more.length > 0 || depth > 0) return [];
  // Such as `{"restock": {"sku": "A-1"}}`.
  if (isRecord(value[key])) return [{ name: key }];
  return key === 'action' ? [] : names.map((name) => ({ name }));
}

/** The start of a call whose JSON is broken or cut off: `{"name": "restock", "arguments": {"sku"`. */
export function readBrokenJsonCall(text: string): WrittenCall[] {
  const start = /^\{\s*(?:"type":\s*"\w+",\s*)?["'](?:name|tool)["']:\s*["']([\w.-]+)["'],\s*["'](\w+)["']/.exec(text);
  const [matched = '', name = '', nextKey = ''] = start ?? [];
  return ARGUMENT_KEYS.includes(nextKey) ? [{ name, args: text.slice(matched.length) }] : [];
}

/** The name that stands before a call's arguments: `restock {…}`, or `Action: restock` and then `Action Input: {…}`. */
export function readNameBefore(before: string, args: string): WrittenCall[] {
  const name = /(?:^|\n)(?:action: ?)?([\w.-]+)(?:\s*\naction input:)?$/i.exec(before.trimEnd())?.[1];
  return name ? [{ name, args }] : [];
}

/** Such as `restock(sku="A-1")`, `[restock()]` or `print(default_api.restock(sku="A-1"))`, but not `restock(sku)`. */
export function readCodeCall(text: string): WrittenCall[] {
  const [, name, args = ''] = /^\[?(?:print\()?([\w.-]+)\(([^]*)\)\]?;?$/.exec(text) ?? [];
  const hasValues = /^\s*(?:\)?$|\w+\s*[=:]|["'{\d])/.test(args);
  return name && hasValues ? [{ name, args }] : [];
}

/** Such as `<restock><sku>A-1</sku></restock>`, at the end of the text. */
export function readTagCall(text: string): WrittenCall[] {
  const name = /<\/([\w-]+)>$/.exec(text.slice(-100))?.[1];
  const start = name ? `\n${text}`.lastIndexOf(`\n<${name}>`) : -1;
  return name && start >= 0 ? [{ name, args: text.slice(start).replaceAll(name, '') }] : [];
}

/** Models change a name's case and separators, and some put their own namespace before it. */
export function isNameOf(tool: string, written: string): boolean {
  const plain = (name: string) => name.toLowerCase().replace(/[_-]/g, '');
  return plain(tool) === plain(written.replace(/^(functions|default_api)\./, ''));
}
