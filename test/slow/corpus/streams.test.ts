import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { MODELS, scriptedProvider } from '../../kernel/models/wire.js';
import { installation, spyTool } from '../../support/longwatch.js';
import { CORPUS, corpusPath, readLines, needsCorpus } from './corpus.js';

const joined = (items, pick) => items.map((item) => pick(item) ?? '').join('');

// Each reader works out what a file's replies mean from its raw events, with no help from the code under test.
function readAnthropic(events) {
  const deltas = events.filter(({ type }) => type === 'content_block_delta');
  const end = events.find(({ type }) => type === 'message_delta');
  const usage = { ...events[0].message.usage, ...end.usage };
  const inputOf = (index) =>
    joined(
      deltas.filter((event) => event.index === index),
      ({ delta }) => delta.partial_json,
    );
  return [
    {
      text: joined(deltas, ({ delta }) => delta.text),
      reasoning: joined(deltas, ({ delta }) => delta.thinking),
      calls: events
        .filter(({ content_block }) => content_block?.type === 'tool_use')
        .map(({ index, content_block }) => ({
          id: content_block.id,
          tool: content_block.name,
          args: JSON.parse(inputOf(index) || '{}'),
        })),
      signatures: deltas.flatMap(({ delta }) => delta.signature ?? []),
      input: usage.input_tokens + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
      cached: usage.cache_read_input_tokens ?? 0,
      output: usage.output_tokens,
      error: end.delta.stop_reason === 'refusal' ? { code: 'model_refused', says: 'refusal' } : undefined,
    },
  ];
}

function readGoogle(events) {
  const parts = events.flatMap(({ candidates }) => candidates[0].content.parts);
  const { promptTokenCount, totalTokenCount, cachedContentTokenCount = 0 } = events.at(-1).usageMetadata;
  return [
    {
      text: joined(parts, ({ thought, text }) => (thought ? '' : text)),
      reasoning: joined(parts, ({ thought, text }) => thought && text),
      calls: parts.flatMap(({ functionCall: call }) => (call ? { id: call.id, tool: call.name, args: call.args } : [])),
      signatures: parts.flatMap(({ thoughtSignature }) => thoughtSignature ?? []),
      input: promptTokenCount,
      cached: cachedContentTokenCount,
      output: totalTokenCount - promptTokenCount,
    },
  ];
}

function readChat(events) {
  const deltas = events.flatMap(({ choices }) => choices.map(({ delta }) => delta));
  const pieces = deltas.flatMap(({ tool_calls }) => tool_calls ?? []);
  const { usage } = events.findLast((event) => event.usage);
  const inputOf = (index) =>
    joined(
      pieces.filter((piece) => piece.index === index),
      (piece) => piece.function.arguments,
    );
  return [
    {
      text: joined(deltas, ({ content }) => content),
      reasoning: joined(deltas, ({ reasoning_content }) => reasoning_content),
      calls: pieces
        .filter(({ id }) => id)
        .map(({ id, index, function: fn }) => ({ id, tool: fn.name, args: JSON.parse(inputOf(index)) })),
      signatures: [],
      input: usage.prompt_tokens,
      cached: usage.prompt_tokens_details?.cached_tokens ?? 0,
      output: usage.total_tokens - usage.prompt_tokens,
    },
  ];
}

function readResponses(all) {
  const starts = all.flatMap(({ type }, position) => (type === 'response.created' ? [position] : []));
  return starts.map((start, n) => {
    const events = all.slice(start, starts[n + 1]);
    const items = events.filter(({ type }) => type === 'response.output_item.done').map(({ item }) => item);
    const { usage, error } = events.at(-1).response;
    return {
      events,
      text: joined(
        items.flatMap(({ content }) => content ?? []),
        ({ text }) => text,
      ),
      reasoning: joined(
        items.flatMap(({ summary }) => summary ?? []),
        ({ text }) => text,
      ),
      calls: items
        .filter(({ call_id }) => call_id)
        .map((item) => ({ id: item.call_id, tool: item.name, args: JSON.parse(item.arguments) })),
      signatures: items.flatMap(({ encrypted_content }) => encrypted_content ?? []),
      input: usage?.input_tokens ?? 0,
      cached: usage?.input_tokens_details.cached_tokens ?? 0,
      output: usage?.output_tokens ?? 0,
      error: error && { code: { insufficient_quota: 'model_quota' }[error.code], says: error.message },
    };
  });
}

const FOLDERS = {
  anthropic: { model: MODELS.anthropic, read: readAnthropic },
  google: { model: MODELS.google, read: readGoogle },
  'openai-chat': { model: MODELS.compatible, read: readChat },
  'openai-responses': { model: MODELS.openai, read: readResponses },
};

// A price of its own for each kind of token, so that the cost shows how they were split.
const PRICE = { input: 1000, cacheRead: 10, output: 100_000 };
const CLOSING = { text: 'Closing.', reasoning: '', calls: [], input: 1000, cached: 0, output: 100 };
const sum = (items, pick) => items.reduce((total, item) => total + pick(item), 0);

describe('recorded provider streams', () => {
  before(needsCorpus);

  const root = join(CORPUS, 'provider-streams');
  const entries = existsSync(root) ? readdirSync(root, { recursive: true, encoding: 'utf8' }) : [];
  const files = entries.filter((file) => file !== 'LICENSE' && statSync(join(root, file)).isFile());

  it('has a file in every wire format, and none in another', () => {
    corpusPath('provider-streams');
    assert.deepEqual(new Set(files.map((file) => file.split(sep)[0])), new Set(Object.keys(FOLDERS)));
  });

  for (const file of files.toSorted()) {
    it(`makes a job of ${file}, and hands its calls and signatures back`, async () => {
      const { model, read } = FOLDERS[file.split(sep)[0]];
      const events = readLines(`provider-streams/${file}`);
      const recorded = read(events);
      const { error, calls: open } = recorded.at(-1);
      const replies = open.length > 0 ? [...recorded, CLOSING] : recorded;
      const calls = recorded.flatMap((reply) => reply.calls);
      const spy = spyTool({ effect: 'read' });
      const tools = Object.fromEntries(calls.map(({ tool }) => [tool, spy.tool]));
      const lw = await installation();
      const server = await scriptedProvider([
        ...recorded.map((reply) => ({ events: reply.events ?? events })),
        { text: CLOSING.text },
      ]);
      await lw.work(
        { agents: { desk: { model, instructions: 'Help.', tools } }, prices: { [model]: PRICE } },
        server.env,
      );

      const job = await lw.ended(await lw.start());

      const cost = sum(
        replies,
        ({ input, cached, output }) =>
          (input - cached) * PRICE.input + cached * PRICE.cacheRead + output * PRICE.output,
      );
      assert.deepEqual([job.error?.code, server.requests.length], [error?.code, replies.length]);
      assert.deepEqual(
        [job.usage.tokens, Math.round(job.usage.costUsd * 1e6), job.usage.estimated],
        [sum(replies, ({ input, output }) => input + output), cost, false],
      );
      if (error) return assert.ok(job.error.message.includes(error.says), job.error.message);

      assert.equal(job.output, replies.at(-1).text);
      assert.deepEqual(
        (await lw.log(job.id, 'message')).slice(1).map(({ text, reasoning = '' }) => [text, reasoning]),
        replies.map(({ text, reasoning }) => [text, reasoning]).filter((said) => said.some(Boolean)),
      );
      assert.deepEqual(
        spy.args(),
        calls.map(({ args }) => args),
      );

      await lw.ended((await lw.client.startJob({ agent: 'desk', prompt: 'And then?', from: { job: job.id } })).id);
      const last = server.requests[replies.length];
      assert.deepEqual(
        last.calls,
        calls.map((call, n) => ({ ...call, id: call.id ?? last.calls[n].id })),
      );
      assert.deepEqual(
        last.results,
        last.calls.map(({ id }) => ({ id, text: 'done' })),
      );
      for (const signature of recorded.flatMap((reply) => reply.signatures))
        assert.equal(
          JSON.stringify(last.body).split(JSON.stringify(signature)).length - 1,
          1,
          'each signature goes back once',
        );
    });
  }
});
