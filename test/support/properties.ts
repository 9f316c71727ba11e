import fc from 'fast-check';

/** Checks a property on the same cases every run. */
export function check(property, numRuns = 200) {
  return fc.assert(property, { seed: 1, numRuns });
}

/** Any UTF-16, with surrogate pairs, their halves and control characters made common. */
export const anyText = fc.string({
  unit: fc.oneof(
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
    fc.constantFrom('a', '"', '\\', '😀', '\ud83d', '\ude00', '\0', '\n', '\x1b', '\x9b', '\u202e', '\u{e0041}'),
  ),
});

export const jsonObject = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }), { noNullPrototype: true });

export function nested(depth: number) {
  let value: unknown = 1;
  for (let level = 0; level < depth; level++) value = { a: value };
  return value;
}
