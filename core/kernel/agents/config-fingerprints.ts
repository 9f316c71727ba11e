// A fingerprint tells two configs apart, and says where they differ, without holding any of their content.
import { z } from 'zod';
import type { ReadyAgent, ReadyConfig } from './config.js';
import { dropGeneratedDefault } from './generated-defaults.js';
import { digest } from '../base/ids.js';
import { isRecord } from '../base/json.js';

/** `command` is `longwatch worker`, `dev` or `doctor`, and `program` is a call of `startWorker`. */
export type ConfigLoader = 'command' | 'program';

export interface ConfigFingerprint {
  loader: ConfigLoader;
  /** By path, such as `agents.support.tools`: one digest without the source of its functions, and one with it. */
  parts: Record<string, { data: string; withCode: string }>;
}

/**
 * It leaves out what may hold a secret or suit only one machine: the addresses of MCP and mail servers, and
 * `concurrency.worker`. Of a function it sees only its own source, and not what that imports or closes over.
 */
export function fingerprintConfig(config: ReadyConfig, loader: ConfigLoader): ConfigFingerprint {
  const { policy, retention, heartbeatMs, concurrency, notifications } = config;
  const { published, giveUpMs, maxPerJob } = notifications;
  const values = [
    ...[...config.agents.values()].flatMap((agent) => agentParts(agent, config)),
    ...Object.entries({
      ...policy,
      retention,
      heartbeatTimeout: heartbeatMs,
      'concurrency.models': concurrency.models,
      // The public URL comes from the environment.
      notifications: { ...published, publicUrl: undefined, giveUpMs, maxPerJob },
    }),
  ];
  const parts = values
    .filter(([, value]) => value !== undefined)
    .map(([path, value]) => [path, { data: digestOf(value, false), withCode: digestOf(value, true) }] as const);
  return { loader, parts: Object.fromEntries(parts) };
}

/** The paths at which two configs differ. An agent that only one of them has is named once. */
export function findDifferences(a: ConfigFingerprint, b: ConfigFingerprint): string[] {
  // Each compiler prints a function in its own way, so only sources that were loaded alike can be compared.
  const compared = a.loader === b.loader ? 'withCode' : 'data';
  const paths = [...new Set([...Object.keys(a.parts), ...Object.keys(b.parts)])];
  const changed = paths.filter((path) => a.parts[path]?.[compared] !== b.parts[path]?.[compared]);
  return changed.filter((path) => !changed.some((parent) => path.startsWith(`${parent}.`))).sort();
}

function agentParts({ info, definition, playbook, checks }: ReadyAgent, { mcp }: ReadyConfig): [string, unknown][] {
  const servers = mcp.get(info.id)?.map(({ only, server: { name, trustHints, tools, timeout } }) => {
    return { only, name, trustHints, tools, timeout };
  });
  const fields = { ...(playbook?.definition ?? definition), model: info.model, checks: checks?.digest, mcp: servers };
  return [
    [`agents.${info.id}`, true],
    ...Object.entries(fields).map(([field, value]): [string, unknown] => [`agents.${info.id}.${field}`, value]),
  ];
}

function digestOf(value: unknown, withCode: boolean): string {
  return digest(toPlain(value, withCode, [])).slice(0, 16);
}

/** Plain JSON in place of a config's value. `parents` ends a value that contains itself. */
function toPlain(value: unknown, withCode: boolean, parents: unknown[]): unknown {
  if (typeof value === 'function') return withCode ? String(value).toWellFormed().replace(/\s+/g, ' ') : 'function';
  if (typeof value !== 'object' || value === null) return `${typeof value} ${String(value).toWellFormed()}`;
  if (parents.includes(value)) return 'circular';
  const inner = (each: unknown) => toPlain(each, withCode, [...parents, value]);
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof Map) return inner(Object.fromEntries(value));
  if ('_zod' in value) return inner(describeSchema(value as z.ZodType));
  // An instance of a class, such as a client, holds state and not settings.
  if (!isRecord(value) || ![Object.prototype, null].includes(Object.getPrototypeOf(value) as object | null))
    return 'object';
  const entries = Object.entries(value).filter(([, each]) => each !== undefined);
  return Object.fromEntries(entries.map(([key, each]) => [key.toWellFormed(), inner(each)]));
}

/** A schema that no model is shown may have no JSON form. That must not keep a worker from starting. */
function describeSchema(schema: z.ZodType): unknown {
  try {
    return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any', override: dropGeneratedDefault });
  } catch {
    return 'schema';
  }
}
