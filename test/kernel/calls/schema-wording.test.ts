import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { jsonSchemaOf } from '../../../core/kernel/agents/config-tools.js';
import { digest } from '../../../core/kernel/base/ids.js';
import { isSameButForWording, SUB_AGENT_TASK } from '../../../core/kernel/calls/schema-wording.js';
import { check } from '../../support/properties.js';

const isSame = (one, other) => isSameButForWording(jsonSchemaOf(one, 'one'), jsonSchemaOf(other, 'other'));

const LEAVES = {
  string: () => z.string(),
  short: () => z.string().max(3),
  number: () => z.number(),
  choice: () => z.enum(['title', 'description']),
  filled: () => z.record(z.string(), z.string()).default({ description: 'x' }),
};
const BRANCHES = {
  list: (inner) => z.array(inner),
  nullable: (inner) => inner.nullable(),
  optional: (inner) => z.object({ title: inner.optional() }),
  object: (inner, other) => z.object({ description: inner, examples: other }),
  union: (inner, other) => z.union([inner, other]),
  tuple: (inner, other) => z.tuple([inner, other]),
  record: (inner) => z.record(z.string(), inner),
  both: (inner, other, word) => word(z.object({ a: inner })).and(word(z.object({ b: other }))),
  tree(inner, _other, word) {
    const node = z.object({
      value: inner,
      get children() {
        return word(z.array(word(node)));
      },
    });
    return node;
  },
};
const { plan } = fc.letrec((tie) => ({
  plan: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(...Object.keys(LEAVES)),
    fc.tuple(fc.constantFrom(...Object.keys(BRANCHES)), tie('plan'), tie('plan')),
  ),
}));
const wordings = fc.array(fc.constantFrom(null, { description: 'Words' }, { title: 'T', examples: [1] }), {
  minLength: 1,
});

/** Builds a plan, and gives each part the next of the wordings. */
function build(top, words = [null]) {
  let count = 0;
  const word = (schema) => ((meta) => (meta ? schema.meta(meta) : schema))(words[count++ % words.length]);
  const make = (part) =>
    word(typeof part === 'string' ? LEAVES[part]() : BRANCHES[part[0]](make(part[1]), make(part[2]), word));
  return word(z.object({ top: make(top) }));
}

describe('isSameButForWording', () => {
  it('holds however the parts of a schema are described', () =>
    check(fc.property(plan, wordings, wordings, (top, one, other) => isSame(build(top, one), build(top, other)))));

  it('fails when a limit changes at any depth, whatever the wording', () =>
    check(
      fc.property(plan, wordings, (top, words) => {
        const changed = JSON.parse(JSON.stringify(top).replace('"short"', '"string"'));
        const textOf = (each) => digest(jsonSchemaOf(build(each), 'plan'));
        return isSame(build(top), build(changed, words)) === (textOf(top) === textOf(changed));
      }),
    ));

  it("sees a change behind a reference that repeats a keyword, and in draft 3's required", () => {
    const referring = (maxLength) => ({
      properties: { to: { $ref: '#/$defs/name', type: 'string' } },
      $defs: { name: { type: 'string', maxLength } },
    });
    const marked = (required) => ({ properties: { to: { type: 'string', required } } });

    assert.equal(isSameButForWording(referring(3), referring(3)), true);
    assert.equal(isSameButForWording(referring(3), referring(4)), false);
    assert.equal(isSameButForWording(marked(true), marked(false)), false);
  });

  it('does not take an argument or a value for wording', () => {
    const text = z.string();
    const bag = z.record(text, text);
    const changes = [
      [{}, { description: text.optional() }],
      [{ title: text }, { title: z.number() }],
      [{ definitions: text.optional() }, {}],
      [{ default: z.object({ title: text.optional() }) }, { default: z.object({}) }],
      [{ a: bag.default({ description: 'x' }) }, { a: bag.default({ description: 'y' }) }],
      [{ a: text }, { a: text.optional() }],
      [{ a: text.meta({ id: 'A' }) }, { a: z.number().meta({ id: 'A' }) }],
    ];
    for (const [one, other] of changes) assert.ok(!isSame(z.object(one), z.object(other)), Object.keys(one).join());
    assert.ok(isSame(z.object({ default: text }), z.object({ default: text.describe('Words') })));
  });

  it("counts a sub-agent's name, which is in a description", () => {
    const task = z.object({ prompt: z.string() });
    assert.ok(!isSame(task.describe(`${SUB_AGENT_TASK}one`), task.describe(`${SUB_AGENT_TASK}two`)));
    assert.ok(!isSame(task.describe(`${SUB_AGENT_TASK}one`), task));
  });

  it('ends on references that lead nowhere or in a circle, and sees a change behind one that it cannot follow', () => {
    const circle = { $ref: '#/$defs/a', $defs: { a: { allOf: [{ $ref: '#' }, { $ref: '#' }] } } };
    assert.ok(!isSameButForWording(circle, { ...circle, type: 'object' }));
    const anchored = (type) => ({ properties: { a: { $ref: '#it' } }, $defs: { title: { $anchor: 'it', type } } });
    assert.ok(!isSameButForWording(anchored('string'), anchored('number')));
  });
});
