import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { LongwatchError, messageOf } from '../core/errors.js';
import type { Via } from '../core/log.js';
import type { User } from '../core/users.js';
import { Changes } from '../store/changes.js';
import { openDatabase, type Database } from '../store/database.js';
import { migrate } from '../store/migrate.js';
import { findDatabaseUrl, findTemporalSettings, type ServerOptions, type TemporalSettings } from './servers.js';

const TEMPORAL_DEADLINE_MS = 5000;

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

/** Connects to both servers, or says which one is away, and brings the schema up to date. */
export async function openBackend(options: ServerOptions): Promise<Backend> {
  const settings = findTemporalSettings(options);
  const db = openDatabase(findDatabaseUrl(options));
  let connection: Connection;
  try {
    connection = Connection.lazy(settings.connection);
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

/** Makes a call with a deadline. Answers that the SDK has a class for, such as "no such workflow", pass through. */
export async function askTemporal<T>(
  { temporal, settings }: Temporal,
  call: (temporal: Client) => Promise<T>,
): Promise<T> {
  try {
    return await temporal.withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, () => call(temporal));
  } catch (error) {
    const grpc = [error, error instanceof Error && error.cause].find(isGrpcServiceError);
    throw grpc ? temporalAway(settings, grpc) : error;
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
