// A job's trace id and root span id are derived from the job's id, so workers need not pass any context to each other.
import { createHash, randomBytes } from 'node:crypto';
import {
  context,
  ProxyTracerProvider,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  TraceFlags,
  type Context,
  type Span,
  type SpanContext,
  type SpanOptions,
  type Tracer,
} from '@opentelemetry/api';

const SCOPE = 'longwatch';

/** Undefined while the process has no tracer provider. */
export function findTracer(): Tracer | undefined {
  const provider = trace.getTracerProvider();
  return provider instanceof ProxyTracerProvider ? provider.getDelegateTracer(SCOPE) : provider.getTracer(SCOPE);
}

export function idsOf(jobId: string): SpanContext {
  const hash = createHash('sha256').update(jobId).digest('hex');
  return { traceId: hash.slice(0, 32), spanId: hash.slice(32, 48), traceFlags: TraceFlags.SAMPLED, isRemote: true };
}

export function jobTraceContext(jobId: string | undefined): Context {
  return jobId === undefined ? context.active() : trace.setSpanContext(context.active(), idsOf(jobId));
}

let choosesIds = false;
let nextRootIds: SpanContext | undefined;

/** An id generator for our own provider. It is the only way to give a root span the id that its children already use. */
export function chooseIds(): { generateTraceId(): string; generateSpanId(): string } {
  choosesIds = true;
  return {
    generateTraceId: () => nextRootIds?.traceId ?? randomBytes(16).toString('hex'),
    generateSpanId: () => nextRootIds?.spanId ?? randomBytes(8).toString('hex'),
  };
}

/** Starts a job's root span. A host program's provider picks its own ids, so there the span is a sibling of the calls. */
export function startRoot(tracer: Tracer, jobId: string, name: string, options: SpanOptions): Span {
  if (!choosesIds) return tracer.startSpan(name, options, jobTraceContext(jobId));
  nextRootIds = idsOf(jobId);
  try {
    return tracer.startSpan(name, options, ROOT_CONTEXT);
  } finally {
    nextRootIds = undefined;
  }
}

export function capturesContent(): boolean {
  const asked = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? '';
  return /^(true|span_only|span_and_event)$/i.test(asked.trim());
}

/** An error's text may quote content, so it is recorded only if content capture is on. */
export function markFailed(span: Span, type: string, text?: string): void {
  span.setAttribute('error.type', type);
  span.setStatus({ code: SpanStatusCode.ERROR, message: capturesContent() ? text : undefined });
}
