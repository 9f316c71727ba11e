import assert from 'node:assert/strict';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { z } from 'zod';
import { schemaFor } from '../../../activities/kernel/models/schemas.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { prepareConfig } from '../../../core/features.js';
import { spyTool } from '../../support/longwatch.js';
import { strictProvider } from './strict-provider.js';
import { ask, MODELS } from './wire.js';

const toolOf = (input) => prepareTool('act', spyTool({ input }).tool, 'act');
const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const kinds = [z.object({ kind: z.literal('a') }), z.object({ kind: z.literal('b'), n: z.int() })];

/** Each construct, with a value that it takes. */
const LEAVES = [
  [z.tuple([z.string(), z.number()]), ['a', 1]],
  [z.tuple([z.string()], z.boolean()), ['a', true, false]],
  [z.tuple([]), []],
  [z.record(z.string(), z.number()), { a: 1 }],
  [z.record(z.enum(['a']), z.number()), { a: 1 }],
  [z.object({}), {}],
  [z.any(), { a: [1] }],
  [z.array(z.unknown()), [1, 'a']],
  [z.json(), [{ a: null }]],
  [z.literal(['a', 1, null]), 1],
  [z.literal(3), 3],
  [z.enum(['', 'a']), ''],
  [z.null(), null],
  [z.union([z.string(), z.number()]).nullable(), null],
  [z.discriminatedUnion('kind', kinds), { kind: 'b', n: 1 }],
  [z.string().startsWith('a').endsWith('b'), 'ab'],
  [z.email(), 'a@example.com'],
  [z.emoji(), '😀'],
  [z.string().regex(/^\p{L}+$/u), 'é'],
  [z.string().regex(/^[^]+$/), 'a\nb'],
  [z.looseRecord(z.string().regex(/^\p{L}+$/u), z.number()), { é: 1 }],
  [z.iso.datetime(), '2026-01-01T00:00:00Z'],
  [z.number().positive().default(1), 2],
  [z.object({ a: z.string() }).meta({ id: 'A name/with ~ signs' }).describe('Named'), { a: 'b' }],
  [tree, { name: 'a', children: [{ name: 'b', children: [] }] }],
];

const WRAPPERS = [
  ([schema, value]) => [z.array(schema), [value]],
  ([schema, value]) => [z.tuple([z.string(), schema]), ['a', value]],
  ([schema, value]) => [z.object({ items: schema, id: z.string().optional() }), { items: value }],
  ([schema, value]) => [z.record(z.string(), schema), { key: value }],
  ([schema, value]) => [schema.nullable(), value],
  ([schema, value]) => [z.union([schema, z.boolean()]), value],
];

describe("a tool's schema (scripted server with each provider's rules)", () => {
  async function assertTaken(server, input, value) {
    const tool = toolOf(input);
    for (const model of [MODELS.anthropic, MODELS.openai, MODELS.google])
      assert.equal((await ask(model, server.env, { tools: [tool] })).failure?.what, undefined);
    for (const schemas of ['standard', 'gemini']) {
      const ajv = new Ajv2020({ strict: false, validateFormats: false });
      assert.ok(ajv.validate(schemaFor({ schemas }, tool.inputSchema), value), ajv.errorsText());
    }
  }

  it('is taken by every provider for each zod construct, and still allows what the tool does', async () => {
    const server = await strictProvider(() => ({ text: 'Hi.' }));
    for (const [schema, value] of LEAVES) await assertTaken(server, z.object({ value: schema }), { value });
    await assertTaken(server, tree, LEAVES.at(-1)[1]);
    await assertTaken(server, z.record(z.string(), z.number()), { a: 1 });
  });

  it('is taken however the constructs are nested', async () => {
    const server = await strictProvider(() => ({ text: 'Hi.' }));
    const wrappers = fc.array(fc.constantFrom(...WRAPPERS), { minLength: 1, maxLength: 3 });
    await fc.assert(
      fc.asyncProperty(fc.nat(LEAVES.length - 1), wrappers, (leaf, list) => {
        const [schema, value] = list.reduce((inner, wrap) => wrap(inner), LEAVES[leaf]);
        return assertTaken(server, z.object({ value: schema }), { value });
      }),
      { seed: 20261229, numRuns: 60 },
    );
  });

  it("keeps a tuple's order, as a rule or in words, and leaves the tool's own schema as approvals know it", () => {
    const { inputSchema } = toolOf(z.object({ at: z.tuple([z.string(), z.number()]) }));
    const ajv = new Ajv2020({ strict: false });

    const standard = schemaFor({ schemas: 'standard' }, inputSchema);

    assert.deepEqual(
      [
        ['a', 1],
        [1, 'a'],
        ['a', 1, 1],
      ].map((at) => ajv.validate(standard, { at })),
      [true, false, false],
    );
    assert.match(schemaFor({ schemas: 'gemini' }, inputSchema).properties.at.description, /in order.*string.*number/);
    assert.deepEqual(inputSchema.properties.at.items, [{ type: 'string' }, { type: 'number' }]);
  });

  it('has no pattern that only JavaScript reads, also for keys', () => {
    const input = z.object({ a: z.string().regex(/[^]/), b: z.looseRecord(z.string().regex(/\p{L}/u), z.number()) });

    const { a, b } = schemaFor({ schemas: 'standard' }, toolOf(input).inputSchema).properties;

    assert.deepEqual([a.pattern, b.patternProperties], [undefined, undefined]);
    assert.match(b.description, /p\{L\}.*number/);
  });

  it('is refused as the config loads if it has an argument whose name the provider refuses', () => {
    const tools = { act: spyTool({ input: z.object({ 'first name': z.string() }) }).tool };
    const load = (model) => prepareConfig({ agents: { desk: { model, instructions: 'Help.', tools } } }, {});

    assert.throws(() => load(MODELS.anthropic), {
      code: 'config_invalid',
      message: /tools\.act\.input.*"first name"\. Rename/,
    });
    for (const model of [MODELS.openai, 'ollama/qwen3-claude-distilled', 'compatible/qwen3-claude-distilled'])
      assert.equal(load(model).agents.size, 1);
  });
});
