import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parseArguments } from '../../core/kernel/calls/arguments.js';
import { toJavaScriptPattern } from '../../core/mcp/patterns.js';
import { check } from '../support/properties.js';
import { build, taking } from './helpers.js';

const { raw } = String;
const text = (pattern: string) => ({ type: 'string', pattern });
const positive = { type: 'number', minimum: 0, exclusiveMinimum: true };

async function accepts(tool, args) {
  return 'args' in (await parseArguments(tool, args));
}

describe('the schemas that MCP servers write', () => {
  /** The schema of an argument, a value that it takes, one that it refuses, and more of the tool's schema. */
  const translated: Record<string, [object, unknown, unknown, object?]> = {
    'needless escapes': [text(raw`^https\:\/\/[a-z\_\-]+$`), 'https://a_b-c', 'http://a'],
    "Python's anchors and named groups": [text(raw`\A(?P<year>\d{4})\Z`), '2031', 'A2031Z'],
    "Go's end of text": [text(raw`^\d+\z`), '12', '12z'],
    'a hyphen after a class': [text(raw`^[\w-.]+\@\p{L}+$`), 'a-b.c@é', 'a b@c'],
    'escapes in the pattern of a key': [
      { patternProperties: { [raw`^x\-`]: { type: 'number' } } },
      { 'x-a': 1 },
      { 'x-a': '' },
    ],
    "draft 4's exclusive minimum": [positive, 0.5, 0],
    "draft 4's exclusive maximum": [{ maximum: 1, exclusiveMaximum: true, minimum: 0, exclusiveMinimum: false }, 0, 1],
    "draft 4's id": [
      { id: 'a', type: 'string' },
      '',
      1,
      { id: 't', $schema: 'http://json-schema.org/draft-04/schema#' },
    ],
    "draft 3's required": [{ required: false, properties: { b: { type: 'string', required: true } } }, { b: '' }, {}],
    'nullable beside alternatives': [{ nullable: true, oneOf: [{ type: 'string' }, { type: 'number' }] }, null, true],
    'nullable beside a reference': [{ nullable: true, $ref: '#/$defs/n' }, null, 0, { $defs: { n: positive } }],
    "OpenAPI's components": [{ $ref: '#/components/schemas/n' }, 1, 0, { components: { schemas: { n: positive } } }],
    'a reference to an anchor': [{ $ref: '#n' }, 1, 0, { $defs: { n: { $anchor: 'n', ...positive } } }],
    'a reference to an $id': [{ $ref: 'urn:n' }, 1, 0, { $defs: { n: { $id: 'urn:n', ...positive } } }],
    'definitions inside an argument': [{ items: { $ref: '#/$defs/n' }, $defs: { n: positive } }, [1], [0]],
    'a definition that nothing uses': [{ type: 'number' }, 1, '', { $defs: { unused: { $ref: '#/nowhere' } } }],
    "a language's own type names": [{ type: 'list', items: { type: ['int', 'STRING'] } }, [1, ''], [0.5]],
    'fields that are not set': [{ type: 'object', properties: [], required: null, enum: [], format: null }, {}, 1],
    'a property whose schema is null': [{ type: 'object', properties: { b: null }, required: ['b'] }, { b: 1 }, {}],
    'a number in quotes': [{ type: 'string', maxLength: '2' }, 'ab', 'abc'],
    'a step of a cent': [{ type: 'number', multipleOf: 0.01 }, 19.99, '1'],
  };
  for (const [name, [schema, good, bad, more]] of Object.entries(translated))
    it(`are offered and checked with ${name}`, async () => {
      const { tools, warnings } = build([taking('t', { a: schema }, more)]);

      assert.deepEqual(warnings, []);
      assert.deepEqual([await accepts(tools[0], { a: good }), await accepts(tools[0], { a: bad })], [true, false]);
    });

  const unreadable: Record<string, [object, unknown]> = {
    'an inline flag': [text('(?i)^abc$'), 'ABC'],
    'a POSIX class': [text('^[[:alpha:]]+$'), 'abc'],
    'alternatives that differ only in such patterns': [{ oneOf: [text('(?i)^a$'), text('(?i)^b$')] }, 'A'],
    'such a pattern for keys': [{ patternProperties: { '(?i)^x': {} }, additionalProperties: false }, { X: 1 }],
    'a reference to nothing': [{ $ref: '#/$defs/Missing' }, { b: 1 }],
    'a reference to another file': [{ $ref: 'common.json#/Money' }, 1],
    'a word in place of a schema': [{ properties: { b: 'string' } }, { b: '' }],
    'an unknown type': [{ type: 'file' }, 'a.txt'],
  };
  for (const [name, [schema, good]] of Object.entries(unreadable))
    it(`are offered with a warning, and otherwise checked, with ${name}`, async () => {
      const { tools, warnings } = build([taking('t', { a: schema, n: { type: 'number' } })]);

      assert.match(warnings.join('\n'), /^mcp_schema_unchecked: The tool "t" of s is offered[^\n]*$/);
      assert.deepEqual([await accepts(tools[0], { a: good }), await accepts(tools[0], { n: '' })], [true, false]);
    });

  it('are shown to the model as standard JSON Schema, with an unreadable pattern in words', () => {
    const [tool] = build([taking('t', { n: positive, any: { nullable: true }, code: text('(?i)^a$') })]).tools;

    assert.deepEqual(tool.inputSchema.properties, {
      n: { type: 'number', exclusiveMinimum: 0 },
      any: {},
      code: { type: 'string', description: 'Must match the pattern (?i)^a$' },
    });
  });

  it('are checked whichever dialect they declare', () => {
    for (const dialect of ['http://json-schema.org/draft-04/schema#', 'https://json-schema.org/draft/2020-12/schema']) {
      const pair = { type: 'array', prefixItems: [{ type: 'string' }, { type: 'number' }] };
      const { input } = build([taking('t', { pair }, { $schema: dialect })]).tools[0].definition;
      assert.deepEqual(
        [input.safeParse({ pair: ['a', 1] }).success, input.safeParse({ pair: [1] }).success],
        [true, false],
      );
    }
  });

  it('may be null, or spell the type of the arguments another way', async () => {
    const schemas = [null, { type: 'OBJECT' }, { type: ['object', 'null'] }];
    const { tools, warnings } = build(schemas.map((inputSchema, at) => ({ name: `t${at}`, inputSchema })));

    assert.deepEqual([tools.length, warnings], [3, []]);
    for (const tool of tools) assert.ok(tool.inputSchema.type === 'object' && (await accepts(tool, {})));
  });

  it('keep arguments and defaults that are named like keywords', () => {
    const entry = taking('t', { id: { type: 'string' }, nullable: { default: { id: 1, pattern: '(' } }, required: {} });

    assert.deepEqual(build([entry]).tools[0].inputSchema, entry.inputSchema);
  });

  it('get another name for an argument that providers refuse, and take only that name', async () => {
    const properties = { 'ids[]': { type: 'array' }, ids: {}, $filter: {} };
    const [tool] = build([taking('t', properties, { required: ['ids[]'] })]).tools;

    assert.deepEqual(
      [Object.keys(tool.inputSchema.properties), tool.inputSchema.required],
      [['ids_2', 'ids', 'filter'], ['ids_2']],
    );
    assert.ok(await accepts(tool, { ids_2: [] }));
    for (const args of [{ ids_2: 1 }, { ids: [] }, { ids_2: [], $filter: '' }]) assert.ok(!(await accepts(tool, args)));
  });

  it('have patterns that match the same text after translation as in a lenient dialect', () => {
    const piece = fc.constantFrom(
      'a',
      '-',
      ':',
      '+',
      '^',
      raw`\:`,
      raw`\-`,
      raw`\.`,
      raw`\\`,
      raw`\w`,
      raw`[\w-.]`,
      raw`[\_\-a]`,
    );
    const subject = fc.string({ unit: fc.constantFrom('a', '-', ':', '.', '_', '\\'), maxLength: 4 });
    return check(
      fc.property(fc.string({ unit: piece, maxLength: 4 }), subject, (pattern, each) => {
        const standard = toJavaScriptPattern(pattern);
        fc.pre(standard !== undefined);
        assert.equal(new RegExp(standard, 'u').test(each), new RegExp(pattern).test(each));
      }),
      1000,
    );
  });
});
