import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { LongwatchError, messageOf } from '../core/errors.js';
import type { Env } from '../core/models.js';
import { findDev } from './dev.js';

export interface ServerOptions {
  /** Default `DATABASE_URL`, else that of a running `longwatch dev`. */
  databaseUrl?: string;
  /** Default `TEMPORAL_ADDRESS`, else that of a running `longwatch dev`. The other `TEMPORAL_*` variables apply too. */
  temporalAddress?: string;
  /** Where to look for a running `longwatch dev`. Default the nearest `.longwatch` at or above the working directory. */
  dataDir?: string;
  /** Default `process.env`. */
  env?: Env;
}

export interface TemporalSettings {
  namespace: string;
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
}

export function findDatabaseUrl({ databaseUrl, dataDir, env = process.env }: ServerOptions): string {
  const url = databaseUrl || env.DATABASE_URL || findDev(dataDir, env)?.databaseUrl;
  if (!url) throw notSet('DATABASE_URL');
  return url.trim();
}

export function findTemporalSettings({ temporalAddress, dataDir, env = process.env }: ServerOptions): TemporalSettings {
  const { namespace = 'default', connectionOptions } = readTemporalEnv(env);
  const address = temporalAddress || connectionOptions.address || findDev(dataDir, env)?.temporalAddress;
  if (!address) throw notSet('TEMPORAL_ADDRESS');
  return { namespace, connection: { ...connectionOptions, address } };
}

/** A profile file counts only when one is named: the `temporal` CLI's default may point at production. */
function readTemporalEnv(env: Env): ClientConnectConfig {
  const set = Object.entries(env).filter((entry): entry is [string, string] => Boolean(entry[1]));
  try {
    return loadClientConnectConfig({
      overrideEnvVars: Object.fromEntries(set),
      disableFile: !env.TEMPORAL_PROFILE && !env.TEMPORAL_CONFIG_FILE,
    });
  } catch (cause) {
    throw new LongwatchError(
      'config_invalid',
      `the TEMPORAL_* settings cannot be read (${messageOf(cause)}). Correct them.`,
      { cause },
    );
  }
}

function notSet(variable: string): LongwatchError {
  return new LongwatchError(
    'not_running',
    `${variable} is not set and no \`longwatch dev\` is running here. Set it, or start one.`,
  );
}
