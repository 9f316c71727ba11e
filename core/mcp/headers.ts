// From revision 2026-07-28, a tool's schema can ask with `x-mcp-header` that an argument is also sent as an HTTP header.
// The SDK does this only in `listTools` and `callTool`, which Longwatch cannot use.
import { isObject, mapInner, propertiesOf, without } from '../kernel/base/json-schema.js';
import type { Json, JsonObject } from '../kernel/base/json.js';
import { shorten } from '../kernel/base/text.js';

const KEYWORD = 'x-mcp-header';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const TYPES: (Json | undefined)[] = ['string', 'integer', 'boolean'];

interface Mark {
  header: Json;
  type: Json | undefined;
  /** The keys that lead to the argument. Undefined under any keyword other than `properties`. */
  path: string[] | undefined;
}

function findMarks(schema: JsonObject, path: string[] | undefined): Mark[] {
  const header = schema[KEYWORD];
  const marks: Mark[] = header === undefined ? [] : [{ header, type: schema.type, path }];
  for (const [key, inner] of Object.entries(propertiesOf(schema)))
    if (isObject(inner)) marks.push(...findMarks(inner, path && [...path, key]));
  mapInner(without(schema, 'properties'), (inner) => {
    marks.push(...findMarks(inner, undefined));
    return inner;
  });
  return marks;
}

/** Why the protocol forbids offering this tool over HTTP, if it does. */
export function findHeaderProblem(schema: JsonObject): string | undefined {
  const seen = new Set<string>();
  for (const { header, type, path } of findMarks(schema, [])) {
    const its = `its ${KEYWORD} ${shorten(JSON.stringify(header), 80)}`;
    if (typeof header !== 'string' || !HEADER_NAME.test(header)) return `${its} is not a valid name for a header`;
    if (!path?.length) return `${its} is not on a plain property`;
    if (!TYPES.includes(type)) return `${its} is not on a string, an integer or a boolean`;
    if (seen.has(header.toLowerCase())) return `${its} is used twice`;
    seen.add(header.toLowerCase());
  }
  return undefined;
}

/** The headers for a call of a tool whose schema has passed `findHeaderProblem`. */
export function headersOfCall(schema: JsonObject, args: JsonObject): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path = [] } of findMarks(schema, [])) {
    const value = path.reduce<Json | undefined>((at, key) => (isObject(at) ? at[key] : undefined), args);
    const isSimple = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    if (isSimple && typeof header === 'string') headers[`Mcp-Param-${header}`] = encodeValue(String(value));
  }
  return headers;
}

/** Only printable ASCII with no space at either end is sent as it is, so an argument cannot add a header of its own. */
function encodeValue(text: string): string {
  const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !text.startsWith('=?base64?');
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}
