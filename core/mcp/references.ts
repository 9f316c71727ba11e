import { isRecord, type Json, type JsonObject } from '../kernel/base/json.js';
import { percentDecode } from '../kernel/base/text.js';

/** The part of a schema that a `$ref` names: by JSON pointer, by `$anchor` or by `$id`. Nothing is ever fetched. */
export function findReferenced(root: JsonObject, reference: string): Json | undefined {
  const [address = '', fragment = ''] = reference.split('#');
  const base =
    address === ''
      ? root
      : objectsIn(root).find(({ $id, id }) => [address, `${address}#`].some((each) => each === ($id ?? id)));
  if (!base) return undefined;
  if (fragment === '') return base;
  if (!fragment.startsWith('/'))
    return objectsIn(root).find(({ $anchor, $id, id }) => $anchor === fragment || ($id ?? id) === `#${fragment}`);

  const steps = fragment.split('/').slice(1).map(decodeStep);
  const found = follow(base, steps);
  if (found !== undefined || !['$defs', 'definitions'].includes(steps[0] ?? '')) return found;
  // A server that puts a model's schema inside an argument leaves its definitions there, and its pointers unchanged.
  return objectsIn(root)
    .map((each) => follow(each, steps))
    .find((each) => each !== undefined);
}

function decodeStep(step: string): string {
  return percentDecode(step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function follow(start: Json, steps: string[]): Json | undefined {
  let found: Json | undefined = start;
  for (const step of steps) {
    if (typeof found !== 'object' || found === null || !Object.hasOwn(found, step)) return undefined;
    found = Array.isArray(found) ? found[Number(step)] : found[step];
  }
  return found;
}

function objectsIn(value: Json): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  return isRecord(value) ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
}
