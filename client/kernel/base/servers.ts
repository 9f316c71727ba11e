import { loadClientConfigProfile, toClientOptions, type ClientConnectConfig } from '@temporalio/envconfig';
import { LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import type { Env } from '../../../core/kernel/turns/models.js';
import { findDev } from './dev.js';

export interface ServerOptions {
  /** The Postgres database to use. @default `DATABASE_URL`, or else that of a running `longwatch dev` */
  databaseUrl?: string;
  /**
   * Temporal's host and port. The other `TEMPORAL_*` variables still apply.
   * @default `TEMPORAL_ADDRESS`, or else that of a running `longwatch dev`
   */
  temporalAddress?: string;
  /**
   * Where to look for a running `longwatch dev`.
   * @default the nearest `.longwatch` at or above the working directory
   */
  dataDir?: string;
  /** The environment variables to read settings and API keys from. @default `process.env` */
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

export function findPoolSize({ env = process.env }: ServerOptions): number | undefined {
  const given = env.LONGWATCH_POOL_SIZE?.trim();
  if (!given) return undefined;
  if (/^[1-9]\d{0,2}$/.test(given)) return Number(given);
  throw new LongwatchError('config_invalid', 'LONGWATCH_POOL_SIZE: must be a whole number from 1 to 999. Correct it.');
}

export function findListenUrl({ env = process.env }: ServerOptions): string | undefined {
  return env.LONGWATCH_LISTEN_URL?.trim() || undefined;
}

export function findTemporalSettings({ temporalAddress, dataDir, env = process.env }: ServerOptions): TemporalSettings {
  const { namespace = 'default', connectionOptions } = readTemporalEnv(env);
  const address = temporalAddress || connectionOptions.address || findDev(dataDir, env)?.temporalAddress;
  if (!address) throw notSet('TEMPORAL_ADDRESS');
  // A gateway that serves many namespaces routes by this header, which the worker's first call would otherwise lack.
  const metadata = { 'temporal-namespace': namespace, ...connectionOptions.metadata };
  return { namespace, connection: { ...connectionOptions, address, metadata } };
}

/** Reads a profile file only if a variable names one, because the `temporal` CLI's default profile may be production. */
function readTemporalEnv(env: Env): ClientConnectConfig {
  // A secret that was read from a file often ends in a newline, which no header may hold.
  const set = Object.entries(env).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()] as const] : []));
  const variables = Object.fromEntries(set);
  try {
    // The SDK reads any other value, even "True", as false, and would then send the API key without TLS.
    if (variables.TEMPORAL_TLS) variables.TEMPORAL_TLS = variables.TEMPORAL_TLS.toLowerCase();
    if (!/^(true|false|1|0)$/.test(variables.TEMPORAL_TLS ?? 'true'))
      throw new Error('TEMPORAL_TLS must be true or false');
    const profile = loadClientConfigProfile({
      overrideEnvVars: variables,
      disableFile: !env.TEMPORAL_PROFILE && !env.TEMPORAL_CONFIG_FILE,
    });
    // The SDK silently ignores a certificate without a key, or a key without a certificate.
    if (!profile.tls?.clientCert !== !profile.tls?.clientKey)
      throw new Error('a client certificate needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH');
    return toClientOptions(profile);
  } catch (cause) {
    const message = `the TEMPORAL_* settings cannot be read (${messageOf(cause)}). Correct them.`;
    throw new LongwatchError('config_invalid', message, { cause });
  }
}

function notSet(variable: string): LongwatchError {
  return new LongwatchError(
    'not_running',
    `${variable} is not set and no \`longwatch dev\` is running here. Set it, or start one.`,
  );
}
