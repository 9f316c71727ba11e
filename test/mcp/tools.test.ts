import assert from 'node:assert/strict';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { z } from 'zod';
import { parseArguments } from '../../core/kernel/calls/arguments.js';
import { listingOf } from '../../core/mcp/listings.js';
import { textOfResult } from '../../core/mcp/results.js';
import { nested } from '../support/properties.js';
import { build, listed, taking } from './helpers.js';

describe("a server's tools", () => {
  const hinted = [
    listed('a', { annotations: { readOnlyHint: true } }),
    listed('b', { annotations: { idempotentHint: true } }),
    listed('c'),
  ];
  const effects = (server) => build(hinted, server).tools.map(({ effect, asks }) => `${effect} ${asks}`);

  it('are gated writes unless the config trusts the hints or says otherwise', () => {
    assert.deepEqual(effects({ autoApprove: ['a', 'b', 'c'] }), ['write true', 'write true', 'write true']);
    assert.deepEqual(effects({ trustHints: true }), ['read false', 'idempotent true', 'write true']);
    const tools = { a: { effect: 'write' }, b: { approval: false, irreversible: true }, c: { approval: false } };
    assert.deepEqual(effects({ trustHints: true, tools }), ['write true', 'idempotent true', 'write false']);
  });

  it("can be picked, never shadow the agent's own, and are missed aloud", () => {
    const own = { description: 'Ours', input: z.object({}), run() {} };
    const agent = { mcp: { s: ['a', 'b', 'gone'] }, tools: { s_b: own } };
    const { names, warnings } = build(hinted, { tools: { typo: { effect: 'read' } } }, agent);
    assert.deepEqual(names, ['s_a']);
    assert.match(warnings.join('\n'), /s\.tools names typo.*a, b, c.*\n.*mcp names gone.*\n.*another tool named s_b/);
  });

  it('make the same listing in any order', () => {
    const entries = [...hinted, listed('c', { description: 'A twin' })];
    assert.deepEqual(listingOf(entries.toReversed()), listingOf(entries));
  });

  it("check arguments against the server's own schema, and change neither", async () => {
    const entry = taking('t', { n: { type: 'integer' }, d: { type: 'string', default: 'x' } }, { required: ['n'] });
    const [tool] = build([entry], { tools: { t: { approval: { editable: ['n'] } } } }).tools;
    assert.deepEqual([tool.inputSchema, tool.editable], [entry.inputSchema, ['n']]);
    assert.deepEqual(await parseArguments(tool, { n: 1, more: [] }), { args: { n: 1, more: [] } });
    assert.match((await parseArguments(tool, { n: '1' })).problem, /args\/n must be integer/);
  });

  it('are left out one by one when they cannot be used', () => {
    const twice = (at) => ({ anyOf: [0, 1].map(() => ({ $ref: `#/$defs/${at + 1}` })) });
    const $defs = Object.fromEntries(Array.from({ length: 25 }, (_, at) => [at, at < 24 ? twice(at) : {}]));
    const bad = [
      listed('text', { inputSchema: { type: 'string' } }),
      { description: 'It has no name' },
      listed('task', { execution: { taskSupport: 'required' } }),
      taking('deep', { a: { default: nested(40) } }),
      taking('long', { a: { description: 'x'.repeat(70_000) } }),
      taking('wide', { a: { enum: Array.from({ length: 11_000 }, (_, at) => at) } }),
      taking('doubling', { a: { $ref: '#/$defs/0' } }, { $defs }),
    ];
    const { tools, names, warnings } = build([...bad, null, listed('good', { description: '\ud83d'.repeat(9000) })]);
    assert.deepEqual([names, warnings.length], [['s_good'], bad.length + 1]);
    assert.match(warnings.join('\n'), /mcp_description_shortened: .*"good" of s/);
    assert.equal(tools[0].definition.description, `${'\ufffd'.repeat(4000)}…`);
  });

  it('stop at the limit for one job', () => {
    const { tools, warnings } = build(Array.from({ length: 103 }, (_, at) => listed(`t${at}`)));
    assert.equal(tools.length, 100);
    assert.match(warnings[0], /3 tools over the limit/);
  });

  it('are shown in a form that providers take, and still checked in full', async () => {
    const properties = {
      from: { type: 'string' },
      to: { $ref: '#/properties/from' },
      mixed: { enum: ['a', 1] },
      list: { type: 'array' },
      pair: { type: 'array', prefixItems: [{ type: 'string' }], items: false },
      child: { $ref: '#' },
    };
    const oneOf = [{ required: ['from'] }, { properties: { id: { type: 'number' } }, required: ['id'] }];
    const entry = taking('t', properties, { oneOf, $async: true });
    const [tool] = build([entry]).tools;

    const { to, list, id } = tool.inputSchema.properties;
    assert.deepEqual([to, list.items, id], [{ type: 'string' }, {}, { type: 'number' }]);
    assert.ok(!('oneOf' in tool.inputSchema) && !('required' in tool.inputSchema));
    assert.ok('args' in (await parseArguments(tool, { id: 1, pair: ['a'] })));
    for (const args of [{}, { id: 1, mixed: 2 }, { id: 1, child: {} }, { id: 1, pair: ['a', 'b'] }])
      assert.ok('problem' in (await parseArguments(tool, args)), JSON.stringify(args));

    const google = createGoogleGenerativeAI({ apiKey: 'none', fetch: () => Promise.reject(new Error('it was sent')) });
    const send = async (inputSchema) =>
      google('gemini').doStream({ prompt: [], tools: [{ type: 'function', name: 't', inputSchema }] });
    await assert.rejects(send(entry.inputSchema), /only supports references/);
    await assert.rejects(send(tool.inputSchema), /it was sent/);
  });
});

describe('results of MCP tools', () => {
  const text = (value) => ({ type: 'text', text: value });

  it('give structured content unless the text says the same', () => {
    assert.equal(textOfResult({ structuredContent: { n: 1 } }), '{"n":1}');
    assert.equal(textOfResult({ content: [text('Found.')], structuredContent: { n: 1 } }), 'Found.\n{"n":1}');
    assert.equal(textOfResult({ content: [text('a\nb')], structuredContent: { content: 'a\nb' } }), 'a\nb');
  });

  it('mark what is not text, and survive what is not MCP', () => {
    const content = [
      { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
      { type: 'resource', resource: { uri: 'a:b', text: 'Hello' } },
      { type: 'resource', resource: { uri: 'a:c', blob: 'AAAA' } },
      7,
    ];
    assert.equal(
      textOfResult({ content }),
      '[audio: audio/wav, 3 bytes, not shown]\n[resource: a:b]\nHello\n[resource: a:c, 3 bytes, not shown]',
    );
    assert.equal(textOfResult({ content: 7 }), '[The call returned nothing.]');
  });
});
