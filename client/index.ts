import { ADMIN } from '../core/kernel/base/ids.js';
import { LIFECYCLE } from '../store/features.js';
import { isTransient, unreachable } from '../store/kernel/base/database.js';
import { getUser } from '../store/kernel/access/users.js';
import { openBackend, type Backend, type Bind, type Caller } from './kernel/base/backend.js';
import { caseClient, type CaseClient } from './maintenance/client.js';
import { fileClient, type FileClient } from './workspace/client.js';
import { noteClient, type NoteClient } from './notes/client.js';
import { notificationClient, type NotificationClient } from './notifications/client.js';
import { orientationClient, type OrientationClient } from './orientation/client.js';
import { passClient, type PassClient } from './passes/client.js';
import { accessClient, type AccessClient } from './kernel/access/client.js';
import { releaseClient, type ReleaseClient } from './releases/client.js';
import type { ServerOptions } from './kernel/base/servers.js';
import { dataClient, type DataClient } from './data/client.js';
import { eventClient, type EventClient } from './events/client.js';
import { jobClient, type JobClient } from './kernel/jobs/client.js';

export interface ClientOptions extends ServerOptions {
  /** The user that the client acts as, whose permissions it has. @default 'admin' */
  user?: string;
}

/** Does all that the HTTP API does, but directly on Postgres and Temporal. It acts as one user. */
export interface Client
  extends
    JobClient,
    AccessClient,
    PassClient,
    EventClient,
    DataClient,
    FileClient,
    NoteClient,
    NotificationClient,
    ReleaseClient,
    OrientationClient,
    CaseClient {
  /** A client for another user, on the same connections. */
  as(user: string): Client;
  /** Closes the connections, for clients from `as` too. */
  close(): Promise<void>;
}

/** Connections on which every feature takes part in starting and closing jobs. */
export function connect(options: ServerOptions): Promise<Backend> {
  return openBackend(options, LIFECYCLE);
}

/** Connects on first use. */
export function createClient(options: ClientOptions = {}): Client {
  let opening: Promise<Backend> | undefined;
  const open = () =>
    (opening ??= connect(options).catch((error: unknown) => {
      opening = undefined;
      throw error;
    }));
  const close = async () => (await opening?.catch(() => undefined))?.close();
  return clientFor(options.user ?? ADMIN, open, close);
}

function clientFor(userId: string, open: () => Promise<Backend>, close: () => Promise<void>): Client {
  const callerOn = async (backend: Backend): Promise<Caller> => ({
    backend,
    user: await getUser(backend.db, userId),
    via: 'client',
  });
  const bind: Bind =
    (operation) =>
    async (...args) => {
      const backend = await open();
      try {
        return await operation(await callerOn(backend), ...args);
      } catch (error) {
        throw isTransient(error) ? unreachable(backend.db, error) : error;
      }
    };
  return {
    ...jobClient(bind, async () => callerOn(await open())),
    ...accessClient(bind),
    ...passClient(bind),
    ...eventClient(bind),
    ...dataClient(bind),
    ...fileClient(bind),
    ...noteClient(bind),
    ...notificationClient(bind),
    ...releaseClient(bind),
    ...orientationClient(bind),
    ...caseClient(bind),
    as: (user) => clientFor(user, open, close),
    close,
  };
}
