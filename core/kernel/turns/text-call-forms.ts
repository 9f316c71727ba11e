// The forms in which models write a tool call as text: as JSON, or as in a program.
import { isRecord } from '../base/json.js';

export interface WrittenCall {
  /** As the model spelt it. */
  name: string;
  args: string;
  /**
   * `json` has a name and arguments, and `code` is as in a program. The other two may be plain data: `label` is a value
   * under a name, as `{"restock": {…}}` is, and `name` has nothing else, as in `{"name": "restock"}`.
   */
  form: 'json' | 'code' | 'label' | 'name';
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
  if (argumentKey) return names.map((name) => ({ name, args: JSON.stringify(value[argumentKey]), form: 'json' }));

  const [key, ...more] = Object.keys(value).filter((each) => !OTHER_KEYS.includes(each));
  if (key === undefined || more.length > 0 || depth > 0) return [];
  if (isRecord(value[key])) return [{ name: key, args: JSON.stringify(value[key]), form: 'label' }];
  return key === 'action' ? [] : names.map((name) => ({ name, args: '', form: 'name' }));
}

/** The start of a call whose JSON is broken or cut off: `{"name": "restock", "arguments": {"sku"`. */
export function readBrokenJsonCall(text: string): WrittenCall[] {
  const start = /^\{\s*(?:"type":\s*"\w+",\s*)?["'](?:name|tool)["']:\s*["']([\w.-]+)["'],\s*["'](\w+)["']/.exec(text);
  const [matched = '', name = '', nextKey = ''] = start ?? [];
  return ARGUMENT_KEYS.includes(nextKey) ? [{ name, args: text.slice(matched.length), form: 'json' }] : [];
}

/** The name that stands before a call's arguments: `restock {…}`, or `Action: restock` and then `Action Input: {…}`. */
export function readNameBefore(before: string, args: string): WrittenCall[] {
  const [, name, input] = /(?:^|\n)(?:action: ?)?([\w.-]+)(\s*\naction input:)?$/i.exec(before.trimEnd()) ?? [];
  return name ? [{ name, args, form: input ? 'json' : 'label' }] : [];
}

/** Such as `restock(sku="A-1")`, `[restock()]` or `print(default_api.restock(sku="A-1"))`, but not `restock(sku)`. */
export function readCodeCall(text: string): WrittenCall[] {
  const [, name, args = ''] = /^\[?(?:print\()?([\w.-]+)\(([^]*)\)\]?;?$/.exec(text) ?? [];
  const hasValues = /^\s*(?:\)?$|\w+\s*[=:]|["'{\d])/.test(args);
  // As in `fetch(url).then(show)`, or in several statements.
  const goesOn = /\)(?:\.\w+\(|;\n)/.test(args);
  return name && hasValues && !goesOn ? [{ name, args, form: 'code' }] : [];
}

/** Such as `<restock><sku>A-1</sku></restock>`, at the end of the text. */
export function readTagCall(text: string): WrittenCall[] {
  const name = /<\/[\w-]+>\s*<\/([\w-]+)>$/.exec(text.slice(-200))?.[1];
  const start = name ? `\n${text}`.lastIndexOf(`\n<${name}>`) : -1;
  return name && start >= 0 ? [{ name, args: text.slice(start), form: 'label' }] : [];
}

/** Some models put a namespace before a tool's name. In JSON, they also change its case and its separators. */
export function isCallOf(tool: string, { name, form }: WrittenCall): boolean {
  const plain = (text: string) => (form === 'json' ? text.toLowerCase().replace(/[_-]/g, '') : text);
  return plain(tool) === plain(name.replace(/^(functions|default_api)\./, ''));
}
