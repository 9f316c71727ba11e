import { trace } from '@opentelemetry/api';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Logger } from 'pino';
import { chooseIds, findTracer } from '../../activities/kernel/telemetry/spans.js';
import { VERSION } from '../../client/kernel/base/package.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import type { Env } from '../../core/kernel/turns/models.js';
import { within } from '../../core/kernel/base/timeouts.js';

const FLUSH_MS = 5000;

/** Reads the tracing settings from the `OTEL_*` variables. Returns undefined if tracing is off. */
export function readTracing(env: Env): { isJson: boolean; ratio: number } | undefined {
  const read = (name: string) => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  const setting = (name: string) => (read(`EXPORTER_OTLP_TRACES_${name}`) ? `TRACES_${name}` : name);
  const [endpoint, protocol] = [`EXPORTER_OTLP_${setting('ENDPOINT')}`, `EXPORTER_OTLP_${setting('PROTOCOL')}`];
  if (!read(endpoint) || read('SDK_DISABLED') === 'true' || read('TRACES_EXPORTER') === 'none') return undefined;

  const invalid = (name: string, what: string) => new LongwatchError('config_invalid', `OTEL_${name}: ${what}.`);
  if (!/^https?:\/\//.test(read(endpoint)) || !URL.canParse(read(endpoint)))
    throw invalid(endpoint, 'must be a URL. Write it like http://collector:4318');
  if (!['', 'http/protobuf', 'http/json'].includes(read(protocol)))
    throw invalid(protocol, "must be http/protobuf or http/json. Use the collector's HTTP port, usually 4318");
  // A call's parent span is synthetic and always sampled, so a parent-based sampler would keep all. Use the trace id.
  const sampler = read('TRACES_SAMPLER').replace('parentbased_', '');
  const ratio = sampler === 'always_off' ? 0 : sampler === 'traceidratio' ? Number(read('TRACES_SAMPLER_ARG') || 1) : 1;
  if (!(ratio >= 0 && ratio <= 1)) throw invalid('TRACES_SAMPLER_ARG', 'must be from 0 to 1. Write it like 0.1');
  return { isJson: read(protocol) === 'http/json', ratio };
}

/**
 * Exports spans by OTLP if the environment asks for it and the user's code has registered no provider. Use it only in
 * processes that Longwatch owns. Returns a function that flushes the remaining spans.
 */
export async function startTracing(log: Logger): Promise<(() => Promise<void>) | undefined> {
  const asked = findTracer() ? undefined : readTracing(process.env);
  if (!asked) return undefined;
  const [sdk, resources, { OTLPTraceExporter }] = await Promise.all([
    import('@opentelemetry/sdk-trace-base'),
    import('@opentelemetry/resources'),
    asked.isJson
      ? import('@opentelemetry/exporter-trace-otlp-http')
      : import('@opentelemetry/exporter-trace-otlp-proto'),
  ]);
  const provider = new sdk.BasicTracerProvider({
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ 'service.name': 'longwatch', 'service.version': VERSION }))
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    idGenerator: chooseIds(),
    sampler: new sdk.TraceIdRatioBasedSampler(asked.ratio),
    spanProcessors: [new sdk.BatchSpanProcessor(reportingFailures(new OTLPTraceExporter(), log))],
  });
  trace.setGlobalTracerProvider(provider);
  return () => within(FLUSH_MS, () => provider.shutdown());
}

function reportingFailures(exporter: SpanExporter, log: Logger): SpanExporter {
  let wasFailing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !wasFailing)
          log.warn({ err: result.error }, 'spans were dropped. Check the collector and OTEL_EXPORTER_OTLP_ENDPOINT');
        wasFailing = Boolean(result.error);
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
