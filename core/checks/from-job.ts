// Drafts a case from what happened in a job.
import { isDeclared } from '../kernel/access/conditions.js';
import { digest } from '../kernel/base/ids.js';
import type { Job } from '../kernel/jobs/jobs.js';
import { isRecord, wellFormed, type Json } from '../kernel/base/json.js';
import type { LogEntry } from '../kernel/jobs/log.js';
import { LOAD_SKILL } from '../releases/skills.js';
import { shorten } from '../kernel/base/text.js';
import { CHECK_LIMITS, type CallPattern, type CheckCase, type Expectations, type Replay, type When } from './cases.js';

export interface JobRecord {
  job: Job;
  prompt: string;
  log: LogEntry[];
  /** Each call's full output, by call id. */
  outputs: Map<string, string>;
  /** The schemas of the agent's tools as they are now, by name. A case may name no other. */
  schemas: Map<string, object>;
}

interface PastCall {
  tool: string;
  status: string;
  text: string;
  /** The plain values among its arguments, by dotted name, after any edit. */
  values: When;
  /** The values that the model proposed, if a person edited them. */
  proposed?: When;
  wasApproved: boolean;
}

export function caseFromJob(record: JobRecord, name: string): CheckCase {
  const calls = pastCalls(record);
  const tools = [...new Set(calls.map(({ tool }) => tool))];
  const results = tools.map((tool) => [tool, replaysOf(calls.filter((call) => call.tool === tool))] as const);
  return {
    name,
    prompt: record.prompt,
    expect: expectationsOf(calls, record.job),
    results: results.length > 0 ? Object.fromEntries(results) : undefined,
  };
}

function pastCalls({ log, outputs, schemas }: JobRecord): PastCall[] {
  const results = new Map(log.flatMap((entry) => (entry.type === 'tool_result' ? [[entry.callId, entry]] : [])));
  const approvals = new Map(
    log.flatMap((entry) => (entry.type === 'approval' && entry.kind === 'tool_call' ? [[entry.callId, entry]] : [])),
  );
  return log.flatMap((entry) => {
    if (entry.type !== 'tool_call' || entry.tool === LOAD_SKILL) return [];
    const schema = schemas.get(entry.tool);
    const result = results.get(entry.callId);
    const approval = approvals.get(entry.callId);
    if (!schema || !result || result.status === 'invalid' || result.status === 'skipped') return [];
    const valuesOf = (args: unknown) => Object.fromEntries(plainValues(args).filter(([at]) => isDeclared(schema, at)));
    return {
      tool: entry.tool,
      status: result.status,
      text: outputs.get(entry.callId) ?? result.text,
      values: valuesOf(approval?.editedArgs ?? entry.args),
      proposed: approval?.editedArgs ? valuesOf(entry.args) : undefined,
      wasApproved: approval?.status === 'approved',
    };
  });
}

function plainValues(args: unknown, prefix = ''): [string, When[string]][] {
  return Object.entries(isRecord(args) ? args : {}).flatMap(([key, value]): [string, When[string]][] => {
    if (key === '' || key.includes('.') || Array.isArray(value)) return [];
    return isRecord(value) ? plainValues(value, `${prefix}${key}.`) : [[prefix + key, value as When[string]]];
  });
}

/** Keeps ids, amounts and choices. Prose differs on every run, so it would make a useless condition. */
function stableValues(values: When): When {
  return pick(values, (_, value) => typeof value !== 'string' || /^\S{1,200}$/.test(value));
}

function pick(values: When, keeps: (field: string, value: When[string]) => boolean): When {
  return Object.fromEntries(Object.entries(values).filter(([field, value]) => keeps(field, value)));
}

function withWhen<T extends object>(when: When, rest: T): T & { when?: When } {
  return Object.keys(when).length > 0 ? { when, ...rest } : rest;
}

/** Calls of one tool are matched by the arguments in which they differ, and otherwise by their order. */
function replaysOf(calls: PastCall[]): Replay | Replay[] {
  const differs = (field: string, value: unknown) => calls.some(({ values }) => values[field] !== value);
  const replays = calls.map((call) => withWhen(pick(stableValues(call.values), differs), outcomeOf(call)));
  // The first that holds is used, so one with fewer conditions would hide those after it.
  replays.sort((a, b) => Object.keys(b.when ?? {}).length - Object.keys(a.when ?? {}).length);
  return replays.length === 1 && replays[0] ? replays[0] : replays;
}

function outcomeOf({ status, text }: PastCall) {
  if (status === 'ok') return { returns: text };
  const isRefused = status === 'denied' || status === 'expired';
  return isRefused ? { denied: text.replace(/^Not run: /, '') } : { error: text.replace(/^Error: /, '') };
}

function expectationsOf(past: PastCall[], job: Job): Expectations {
  const ran = past.filter(({ status }) => status === 'ok');
  const pattern = (tool: string, when: When): CallPattern => ({ tool, ...withWhen(when, {}) });
  const edits = (values: When, other: When) => pick(values, (field, value) => other[field] !== value);

  const wanted = past.flatMap(({ tool, status, values, proposed, wasApproved }) => {
    if (proposed) return pattern(tool, { ...stableValues(values), ...edits(values, proposed) });
    return status === 'ok' && job.status === 'completed' ? pattern(tool, wasApproved ? stableValues(values) : {}) : [];
  });
  const forbidden = past.flatMap(({ tool, status, values, proposed }) => {
    if (!proposed && status !== 'denied') return [];
    const stable = stableValues(proposed ?? values);
    const choices = proposed ? [{ ...stable, ...edits(proposed, values) }] : [stable, values];
    // It must not rule out a call that the case also wants.
    const others = [...ran, ...past.filter((call) => call.proposed)].filter((call) => call.tool === tool);
    const when = choices.find((each) => others.every((call) => Object.keys(edits(each, call.values)).length > 0));
    return when ? pattern(tool, when) : [];
  });

  const [calls, noCalls] = [distinct(wanted), distinct(forbidden)];
  return calls || noCalls ? { calls, noCalls } : onOutput(job);
}

function distinct(patterns: CallPattern[]): (string | CallPattern)[] | undefined {
  const once = [...new Map(patterns.map((each) => [digest(wellFormed(each)), each])).values()];
  return once.length > 0 ? once.map((each) => (each.when ? each : each.tool)) : undefined;
}

/** Expectations for a job whose calls give nothing to assert. */
function onOutput({ status, output }: Job): Expectations {
  if (status !== 'completed' || output === null) return { judge: 'The agent does what it was asked to do.' };
  if (typeof output !== 'string') return { output: { equals: output as Json } };
  return { judge: `The answer agrees in substance with this one: ${shorten(output, CHECK_LIMITS.rubricChars - 100)}` };
}
