import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { LongwatchError, messageOf } from '../core/errors.js';
import type { Via } from '../core/log.js';
import type { User } from '../core/users.js';
import { Changes } from '../store/changes.js';
import { openDatabase, type Database } from '../store/database.js';
import { migrate } from '../store/migrate.js';
import { findDatabaseUrl, findTemporalSettings, type ServerOptions, type TemporalSettings } from './servers.js';

const TEMPORAL_DEADLINE_MS = 5000;
const RETRY_DELAYS_MS = [100, 300, 600];
/** gRPC's RESOURCE_EXHAUSTED, ABORTED and UNAVAILABLE. */
const PASSING_CODES = new Set<number>([8, 10, 14]);

/** The connections that a process shares. */
export interface Backend {
  db: Database;
  changes: Changes;
  connection: Connection;
  temporal: Client;
  settings: TemporalSettings;
  close(): Promise<void>;
}

/** Someone using the backend. */
export interface Caller {
  backend: Backend;
  user: User;
  via: Via;
}

/** Turns an operation into a method of the client. */
export type Bind = <Args extends unknown[], Result>(
  operation: (caller: Caller, ...args: Args) => Promise<Result>,
) => (...args: Args) => Promise<Result>;

/** Connects to both servers, or says which one is away, and brings the schema up to date. */
export async function openBackend(options: ServerOptions): Promise<Backend> {
  const settings = findTemporalSettings(options);
  const db = openDatabase(findDatabaseUrl(options));
  let connection: Connection;
  try {
    connection = Connection.lazy({
      ...settings.connection,
      // The SDK's retries outlast a deadline, and one that is pending when the connection closes throws where nothing can catch it.
      interceptors: [],
      channelArgs: { 'grpc.initial_reconnect_backoff_ms': 200, 'grpc.max_reconnect_backoff_ms': 2000 },
    });
  } catch (cause) {
    throw temporalAway(settings, cause);
  }
  const temporal = new Client({ connection, namespace: settings.namespace });
  const close = async () => {
    await Promise.all([db.end({ timeout: 2 }), connection.close()]);
  };
  try {
    await Promise.all([migrate(db), checkTemporal({ temporal, settings })]);
  } catch (error) {
    await close();
    throw error;
  }
  return { db, changes: new Changes(db), connection, temporal, settings, close };
}

type Temporal = Pick<Backend, 'temporal' | 'settings'>;

export async function checkTemporal(backend: Temporal): Promise<void> {
  const { namespace } = backend.settings;
  await askTemporal(backend, (temporal) => temporal.workflowService.describeNamespace({ namespace }));
}

/**
 * Makes a call with a deadline, and again if the server was briefly away or busy, so it must be safe to repeat.
 * Answers that the SDK has a class for, such as "no such workflow", pass through.
 */
export async function askTemporal<T>(
  { temporal, settings }: Temporal,
  call: (temporal: Client) => Promise<T>,
): Promise<T> {
  const delays = [...RETRY_DELAYS_MS];
  for (;;) {
    try {
      return await temporal.withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, () => call(temporal));
    } catch (error) {
      const grpc = [error, error instanceof Error && error.cause].find(isGrpcServiceError);
      if (!grpc) throw error;
      if (!PASSING_CODES.has(grpc.code) || delays.length === 0) throw temporalAway(settings, grpc);
      await sleep(delays.shift());
    }
  }
}

export function temporalAway({ connection, namespace }: TemporalSettings, cause: unknown): LongwatchError {
  const why = messageOf(cause).replace(/\s*Resolution note:.*/s, '');
  const message = `Temporal at ${connection.address}, namespace ${namespace}, cannot be used (${why}). Start it, or correct the TEMPORAL_* variables.`;
  return new LongwatchError('temporal_unreachable', message, { cause });
}

/** For a step that the reconciler will make up for: Temporal being away delays it, and loses nothing. */
export function unlessTemporalAway(error: unknown): void {
  if (!(error instanceof LongwatchError && error.code === 'temporal_unreachable')) throw error;
}
