import assert from 'node:assert/strict';
import { z } from 'zod';
import { isCallAsText } from '../../../core/kernel/turns/text-calls.js';
import { call, desk, spyTool } from '../../support/longwatch.js';

const CALL = '{"name": "restock", "arguments": {"sku": "A-1"}}';
const tools = { offered: ['restock', 'look'], made: [{ tool: 'look', input: '{"id":1}' }] };

describe('a call that is written as text', () => {
  it('is recognised in the forms that models write', () => {
    const forms = [
      CALL,
      `\`\`\`json\n${CALL}\n\`\`\``,
      `[${CALL}, ${CALL}]`,
      `${CALL}\n${CALL}`,
      `${CALL}; ${CALL}`,
      `I will restock it.\n\n${CALL}`,
      `I will restock it: ${JSON.stringify(JSON.parse(CALL), null, 2)}`,
      `I will restock it.\n\`\`\`json\n${CALL}\n\`\`\``,
      '{"type": "function", "name": "restock", "parameters": {"sku": "A-1"}}',
      '{"name": "look"}',
      '{"tool": "restock", "args": {}}',
      '{"action": "restock", "action_input": {}}',
      '{"name": "restock", "arguments": {"sku": "A-1"}',
      '{"tool_calls": [{"id": "1", "function": {"name": "restock", "arguments": "{}"}}]}',
      `<tool_call>\n${CALL}\n</tool_call>`,
      `Sure. <tool_call>${CALL}</tool_call>`,
      `<tools>\n${CALL}\n</tools>`,
      '<tool_call>\n{"name": "misspelt", "arguments": {}}',
      'One moment.\n<function=restock>\n<parameter=sku>A-1</parameter>\n</function>',
      '<function_calls>\n<invoke name="restock"></invoke>\n</function_calls>',
      '[TOOL_CALLS]restock{"sku": "A-1"}',
      `<|python_tag|>${CALL}`,
      '<｜tool▁calls▁begin｜>restock',
      `\`\`\`json\n${CALL}\n\`\`\`\nLet me know if you need more.`,
      `\`\`\`json\r\n${CALL}\r\n\`\`\``,
      `\`\`\`json\n${CALL}`,
      `I will call it:\n${CALL}\nPlease wait.`,
      `Now [1]: ${CALL}.`,
      `\`${CALL}\``,
      `<json>${CALL}</json>`,
      `functools[${CALL}]`,
      '{"arguments": {"sku": "A-1"}, "name": "restock"}\nDone.',
      'That was the first. Now the next:\n{"name": "look", "arguments": {"id": 2}}',
      'Now the next:\n{"name": "look", "arguments": {"id": [1]}}',
      'It failed. Let me try again.\n{"name": "look", "arguments": {"id": 1}}',
      'Thought: It is low.\nAction: restock\nAction Input: {"sku": "A-1"}',
      'restock {"sku": "A-1"}',
      '{"restock": {"sku": "A-1"}}',
      '<restock><sku>A-1</sku></restock>',
      '{"name": "Restock", "arguments": {}}',
      '{"name": "default_api.restock", "arguments": {}}',
      '{"toolName": "restock", "input": {}}',
      '{"thought": "It is low.", "action": {"name": "restock", "args": {}}}',
      '<start_function_call>call:restock{sku:A-1}<end_function_call>',
      `{"name": "restock", "arguments": {"note": "${'x'.repeat(2_000_000)}"}}`,
      `{"name": "restock", "arguments": ${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
      '[restock(sku="A-1")]',
      '```tool_code\nprint(default_api.restock(sku="A-1"))\n```',
    ];
    assert.deepEqual(
      forms.filter((text) => !isCallAsText(text, tools)),
      [],
    );
  });

  it('is not seen in an answer that mentions a tool or quotes a call', () => {
    const answers = [
      'I used restock for A-1.',
      'restock (the tool) failed (twice)',
      '{"name": "Zoë", "arguments": {}}',
      '{"action": "restock"}',
      '{"name": "restock", "reason": "It is low."}',
      JSON.stringify({ quote: `<tool_call>${CALL}</tool_call>` }),
      `The log has ${CALL} in line 3, which is odd.`,
      'Qwen wraps a call of restock in `<tool_call>` tags = XML.',
      'I ran this:\n```json\n{"name": "look", "arguments": {"id": 1}}\n```',
      'I ran this:\nlook(id=1)',
      '{"look": {"count": 3}}',
      'It was found.\n\nlook\n{"count": 3}',
      'I checked.\n<restock>not needed</restock>',
      `I will not restock unless you agree. It would be:\n${CALL}\nShall I go ahead?`,
      `Let me explain. A call looks like this:\n${CALL}\nThe sku is the product code.`,
      'Add this line:\n```js\nreStock("A-1");\n```',
      'Add these:\n```js\nrestock("A-1");\nconsole.log("done");\n```',
      'Add this:\n```js\nrestock("A-1").then(show)\n```',
      'Use this:\n```python\nre.look(r"\\d+", line)\n```',
      'look(s) for A-1 found nothing (0 rows)',
      'I can use these:\nlook(id)\nrestock(sku, quantity)',
      '[{"name": "restock"}, {"name": "look"}]',
      'The stock is now:\n{"sku": "A-1", "count": 3}',
      'The result of look:\n{"id": 2}',
      '['.repeat(2_000_000),
      `It looks like this:\n\`\`\`\n<tool_call>${CALL}</tool_call>\n\`\`\`\nNothing else is needed.`,
    ];
    assert.deepEqual(
      answers.filter((text) => isCallAsText(text, tools)),
      [],
    );
    assert.equal(isCallAsText(CALL, { offered: [] }), false);
  });
});

describe('a job whose model writes a call as text (scripted model)', () => {
  it('tells the model, and runs only the proper call, however often that happens in a job', async () => {
    const restock = spyTool({ approval: false });
    const rounds = [1, 2, 3].flatMap((n) => [CALL, CALL, call('restock', { n })]);
    const lw = await desk([...rounds, 'Done.'], { tools: { restock: restock.tool } });

    const job = await lw.ended(await lw.start());

    assert.deepEqual([job.output, restock.args()], ['Done.', [{ n: 1 }, { n: 2 }, { n: 3 }]]);
    assert.match(lw.requests[1].messages.at(-1).text, /as text, so nothing ran/);
    assert.deepEqual(
      (await lw.log(job.id, 'progress')).map(({ code }) => code),
      Array(6).fill('call_as_text'),
    );
  });

  it('fails at the third in a row with nothing run, also where the output takes any object', async () => {
    for (const output of [undefined, z.looseObject({}), z.object({ name: z.string().optional() })]) {
      const restock = spyTool({ approval: false });
      const lw = await desk(() => CALL, { tools: { restock: restock.tool }, output });

      const job = await lw.ended(await lw.start());

      assert.deepEqual([job.error?.code, lw.requests.length, restock.runs], ['call_as_text', 3, []]);
    }
  });

  it('takes it for the answer where the output is meant to have that shape', async () => {
    const output = z.object({ name: z.string(), arguments: z.record(z.string(), z.string()) });
    const lw = await desk([CALL], { tools: { restock: spyTool().tool }, output });

    assert.deepEqual((await lw.ended(await lw.start())).output, JSON.parse(CALL));
  });

  it('takes a valid typed answer that only names a tool', async () => {
    const output = z.record(z.string(), z.string());
    const lw = await desk(['{"tool": "restock"}'], { tools: { restock: spyTool().tool }, output });

    assert.deepEqual((await lw.ended(await lw.start())).output, { tool: 'restock' });
  });
});
