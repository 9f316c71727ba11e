import { Counter, Histogram, Registry } from 'prom-client';
import { setMeters } from '../../activities/kernel/telemetry/meters.js';

/** Limits the number of `tool` label values, because an MCP server can keep offering new tool names. */
const MAX_TOOL_LABELS = 500;

/** Starts collecting metrics on this process's calls and jobs. Returns a function that renders them for Prometheus. */
export function measureWork(): () => Promise<string> {
  const registry = new Registry();
  const registers = [registry];
  const counter = (name: string, help: string, labelNames: string[]) =>
    new Counter({ name: `longwatch_${name}_total`, help, labelNames, registers });
  const buckets = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300];
  const histogram = (name: string, help: string, labelNames: string[]) =>
    new Histogram({ name: `longwatch_${name}_duration_seconds`, help, labelNames, buckets, registers });

  const modelCalls = counter('model_calls', 'Requests to a model', ['agent', 'model', 'outcome']);
  const modelTimes = histogram('model_call', 'How long a request to a model took', ['model']);
  const tokens = counter('model_tokens', 'Tokens; input includes the cached ones', ['agent', 'model', 'type']);
  const cost = counter('model_cost_usd', 'What models with a known price cost', ['agent', 'model']);
  const toolCalls = counter('tool_calls', 'Runs of a tool', ['tool', 'outcome']);
  const toolTimes = histogram('tool_call', 'How long a run of a tool took', ['tool']);
  const jobs = counter('jobs_ended', 'Jobs that this worker ended', ['agent', 'status']);
  const tools = new Set<string>();

  setMeters({
    modelCall({ agent, model, outcome, seconds, usage, costUsd }) {
      modelCalls.inc({ agent, model, outcome });
      modelTimes.observe({ model }, Math.max(0, seconds));
      add(cost, { agent, model }, costUsd);
      const { input, output, cacheRead, cacheWrite } = usage ?? {};
      for (const [type, count] of Object.entries({ input, output, cache_read: cacheRead, cache_write: cacheWrite }))
        add(tokens, { agent, model, type }, count);
    },
    toolCall({ tool: name, outcome, seconds }) {
      if (tools.size < MAX_TOOL_LABELS) tools.add(name);
      const tool = tools.has(name) ? name : '(other)';
      toolCalls.inc({ tool, outcome });
      toolTimes.observe({ tool }, seconds);
    },
    jobEnd: (labels) => jobs.inc(labels),
  });
  return () => registry.metrics();
}

/** A counter throws on a negative or non-finite amount. A bad figure from a provider must not lose the job's reply. */
function add(counter: Counter, labels: Record<string, string>, amount: number | undefined): void {
  if (amount !== undefined && Number.isFinite(amount) && amount >= 0) counter.inc(labels, amount);
}
