// A pin gives a call or an investigation the same values again later, and tells when a deploy has made that impossible.
import { inspect } from 'node:util';
import { digest } from '../../core/kernel/base/ids.js';
import { findUnstorable, type JsonObject } from '../../core/kernel/base/json.js';
import type { Pin } from '../../core/settings/contracts.js';
import { defaultsOf } from '../../core/settings/declared.js';
import { resolveSettings, type AgentSettings, type Resolved } from '../../core/settings/resolve.js';

export interface Pinned extends Resolved {
  /** The pinned settings that now have another value, or are gone. */
  changed: string[];
}

/** A transform may give what JSON cannot hold, such as a RegExp or a Set. */
function digestOf(value: unknown): string {
  const whole = { depth: null, maxArrayLength: null, maxStringLength: null };
  return digest(inspect(value, { ...whole, sorted: true, compact: true, breakLength: Infinity }));
}

export function pinOf({ declared }: AgentSettings, { used, values }: Resolved): Pin {
  const entries = declared.map(({ name }): [string, unknown] => [name, values[name]]);
  const generated = entries.filter(
    ([name, value]) => !Object.hasOwn(used, name) && value !== undefined && !findUnstorable(value, name),
  );
  return {
    used,
    defaults: defaultsOf(declared),
    generated: Object.fromEntries(generated) as JsonObject,
    digests: Object.fromEntries(entries.map(([name, value]) => [name, digestOf(value)])),
  };
}

export function resolvePinned(settings: AgentSettings, pin: Pin): Pinned {
  const resolve = (everyone: JsonObject) => resolveSettings(settings, { everyone, mine: {} });
  const findChanged = ({ values, problems }: Resolved) =>
    Object.keys(pin.digests).filter(
      (name) =>
        !settings.declared.some((each) => each.name === name) ||
        Object.hasOwn(problems.everyone, name) ||
        digestOf(values[name]) !== pin.digests[name],
    );

  // Zod neither checks nor transforms a default, so one that has not changed must not be passed in as if it were written.
  const defaults = defaultsOf(settings.declared);
  const oldDefaults = Object.entries(pin.defaults).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(defaults[name]),
  );
  const written = { ...Object.fromEntries(oldDefaults), ...pin.used };
  const first = resolve(written);
  const changed = findChanged(first);
  const generated = Object.entries(pin.generated).filter(([name]) => changed.includes(name));
  if (generated.length === 0) return { ...first, changed };

  const second = resolve({ ...Object.fromEntries(generated), ...written });
  // A function that happened to give the pinned value the first time may not have the second time.
  for (const name of Object.keys(pin.generated)) if (!changed.includes(name)) second.values[name] = first.values[name];
  return { ...second, changed: findChanged(second) };
}
