import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { scriptedModel } from '../../testing/index.js';
import { readTracing } from '../../workers/kernel/tracing.js';
import { afterTest } from '../support/cleanup.js';
import { call, desk, installation } from '../support/longwatch.js';
import { deadAddress } from '../support/ports.js';
import { operatorOf, runWorker } from './helpers.js';

const traceIdOf = (job: string) => createHash('sha256').update(job).digest('hex').slice(0, 32);

/** Stands in for an OTLP/HTTP collector. */
async function collector() {
  const posts = [];
  const server = createServer((request, response) => {
    void buffer(request).then((body) => {
      posts.push({ path: request.url, headers: request.headers, body });
      response.end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (server.closeAllConnections(), server.close()));
  const spans = () =>
    posts
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({
        ...span,
        attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}` };
  return { posts, spans, env, jsonEnv: { ...env, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' } };
}

describe('traces (scripted model)', () => {
  it('put a job in one tree across a park and two workers, with no content', async () => {
    const [lw, otlp] = await Promise.all([installation(), collector()]);
    const operator = operatorOf(lw, { ...otlp.jsonEnv, OTEL_EXPORTER_OTLP_HEADERS: 'x-team=ours' });
    const first = await runWorker(operator);
    const [job, failing] = [await lw.start('gated PRIVATE prompt'), await lw.start('broken')];
    const [[approval]] = await Promise.all([lw.parked(job), lw.ended(failing)]);
    await first.kill('SIGTERM');
    const second = await runWorker(operator);
    await lw.answer(approval, 'approve');
    const ended = await lw.ended(job);
    await second.kill('SIGTERM');

    const spans = otlp.spans().filter(({ traceId }) => traceId === traceIdOf(job));
    assert.deepEqual(
      spans.map(({ name }) => name),
      ['chat script', 'execute_tool gated', 'chat script', 'invoke_agent desk'],
    );
    const [chat, tool, , root] = spans;
    assert.deepEqual(
      spans.map(({ parentSpanId }) => parentSpanId),
      [root.spanId, root.spanId, root.spanId, undefined],
    );
    assert.equal(Number(BigInt(root.startTimeUnixNano) / 1_000_000n), Date.parse(ended.createdAt));
    assert.deepEqual(chat.attributes, {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'scripted',
      'gen_ai.request.model': 'script',
      'gen_ai.agent.name': 'desk',
      'gen_ai.conversation.id': job,
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 10,
      'gen_ai.usage.cache_read.input_tokens': 0,
      'gen_ai.usage.cache_write.input_tokens': 0,
      'gen_ai.usage.cache_creation.input_tokens': 0,
      'longwatch.cost_usd': 1,
    });
    assert.equal(tool.attributes['gen_ai.tool.name'], 'gated');
    const broken = otlp.spans().find(({ name }) => name === 'execute_tool broken');
    assert.deepEqual([broken.status.code, broken.attributes['error.type']], [2, 'tool_error']);
    for (const { path, headers, body } of otlp.posts) {
      assert.deepEqual([path, headers['x-team']], ['/v1/traces', 'ours']);
      assert.doesNotMatch(String(body), /PRIVATE/);
    }
  });

  it('are sent as protobuf by default, and hold content when asked to', async () => {
    const [lw, otlp] = await Promise.all([installation(), collector()]);
    const content = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'True', OTEL_SERVICE_NAME: 'our-agents' };
    const worker = await runWorker(operatorOf(lw, { ...otlp.env, ...content }));
    const [job, failing] = [await lw.start('gated PRIVATE prompt'), await lw.start('broken')];
    await lw.answer((await lw.parked(job))[0], 'approve');
    await Promise.all([lw.ended(job), lw.ended(failing)]);
    await worker.kill('SIGTERM');

    const sent = Buffer.concat(otlp.posts.map(({ body }) => body));
    assert.equal(otlp.posts[0].headers['content-type'], 'application/x-protobuf');
    assert.ok(sent.includes(Buffer.from(traceIdOf(job), 'hex')) && sent.includes('our-agents'));
    for (const what of ['instructions', 'prompt', 'argument', 'result', 'error', 'answer'])
      assert.ok(sent.includes(`PRIVATE ${what}`), what);
  });

  it('hold up neither a job nor a stop when the collector is away', async () => {
    const lw = await installation();
    const away = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${await deadAddress()}`, OTEL_EXPORTER_OTLP_TIMEOUT: '200' };
    const worker = await runWorker(operatorOf(lw, away));

    assert.equal((await lw.ended(await lw.start('broken'))).status, 'completed');
    const { code, stderr } = await worker.kill('SIGTERM');
    assert.equal(code, 0);
    assert.match(stderr, /spans were dropped/);
  });

  it("go to the host's provider from an embedded worker, with a span for each time that a job ends", async () => {
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    afterTest(() => trace.disable());
    let isMended = false;
    const lw = await desk(
      ({ turn, messages }) => {
        if (!isMended) throw Object.assign(new Error('PRIVATE refusal'), { statusCode: 400 });
        return turn === 1 && messages[0].text === 'Go.' ? call('delegate', { prompt: 'Help me.' }) : 'Done.';
      },
      { tools: { delegate: { agent: 'helper' } } },
      { agents: { helper: { instructions: 'Help.', model: scriptedModel(['Helped.']) } } },
    );
    const job = await lw.start();
    const failed = await lw.ended(job);
    isMended = true;
    await lw.client.retryJob(job);
    await lw.ended(job);
    await lw.worker.stop();

    const spans = exporter.getFinishedSpans();
    const [first, second] = spans.filter(({ name }) => name === 'invoke_agent desk');
    assert.deepEqual(
      [first, second].map((span) => [span.spanContext().traceId, span.attributes['error.type']]),
      [
        [traceIdOf(job), failed.error.code],
        [traceIdOf(job), undefined],
      ],
    );
    assert.notDeepEqual(second.startTime, first.startTime);
    assert.equal(spans.find(({ name }) => name === 'invoke_agent helper').links[0].context.traceId, traceIdOf(job));
    assert.doesNotMatch(JSON.stringify(spans.map(({ status, attributes }) => [status, attributes])), /PRIVATE/);
  });

  it('follow the usual variables, and refuse what cannot be honoured', () => {
    const on = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://collector:4318/v1/traces' };
    for (const off of [{}, { ...on, OTEL_SDK_DISABLED: 'TRUE' }, { ...on, OTEL_TRACES_EXPORTER: 'none' }])
      assert.equal(readTracing(off), undefined);
    const sampled = { ...on, OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0.25' };
    assert.deepEqual(readTracing(sampled), { isJson: false, ratio: 0.25 });
    for (const [name, value] of [
      ['OTEL_EXPORTER_OTLP_PROTOCOL', 'grpc'],
      ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'collector:4318'],
      ['OTEL_TRACES_SAMPLER_ARG', '25%'],
    ])
      assert.throws(() => readTracing({ ...sampled, [name]: value }), {
        code: 'config_invalid',
        message: RegExp(name),
      });
  });
});
