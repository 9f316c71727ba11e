import type { Approval } from '../core/kernel/calls/approvals.js';
import { ADMIN } from '../core/kernel/base/ids.js';
import type { Intervention, Outcome } from '../core/kernel/jobs/interventions.js';
import type { Job, NewJob } from '../core/kernel/jobs/jobs.js';
import type { LogEntry } from '../core/kernel/jobs/log.js';
import type { ApprovalQuery, JobQuery, LogQuery, Page } from '../core/kernel/base/pages.js';
import type { Call } from '../core/kernel/calls/results.js';
import { isTransient, unreachable } from '../store/kernel/base/database.js';
import { getUser } from '../store/kernel/access/users.js';
import { getApproval, listApprovals } from './kernel/jobs/approvals.js';
import { openBackend, type Backend, type Bind, type Caller } from './kernel/base/backend.js';
import { caseClient, type CaseClient } from './maintenance/client.js';
import { fileClient, type FileClient } from './workspace/client.js';
import { getIntervention, intervene } from './kernel/jobs/interventions.js';
import { getCall, getJob, listJobs, retryJob, startJob } from './kernel/jobs/jobs.js';
import { followLog, readLog, waitForJob, type FollowOptions, type WaitOptions } from './kernel/jobs/log.js';
import { noteClient, type NoteClient } from './notes/client.js';
import { notificationClient, type NotificationClient } from './notifications/client.js';
import { orientationClient, type OrientationClient } from './orientation/client.js';
import { passClient, type PassClient } from './passes/client.js';
import { permissionClient, type PermissionClient } from './kernel/access/client.js';
import { releaseClient, type ReleaseClient } from './releases/client.js';
import type { ServerOptions } from './kernel/base/servers.js';

export interface ClientOptions extends ServerOptions {
  /** Whom the client acts as. Default `admin`. */
  user?: string;
}

/** All that the HTTP API does, straight on Postgres and Temporal. It sees and steers one user's jobs. */
export interface Client
  extends
    PassClient,
    PermissionClient,
    FileClient,
    NoteClient,
    NotificationClient,
    ReleaseClient,
    OrientationClient,
    CaseClient {
  startJob(job: NewJob): Promise<Job>;
  getJob(id: string): Promise<Job>;
  listJobs(query?: JobQuery): Promise<Page<Job>>;
  /** Resolves when the job has ended, however it did. */
  waitForJob(id: string, options?: WaitOptions): Promise<Job>;
  /** Carries a failed job on from its last committed turn. */
  retryJob(id: string): Promise<Job>;
  readLog(jobId: string, query?: LogQuery): Promise<Page<LogEntry>>;
  /** The log so far, then each entry as it happens, until the job ends. */
  followLog(jobId: string, options?: FollowOptions): AsyncIterable<LogEntry>;
  /** A tool call with its whole output, of which the log may hold only an excerpt. */
  getCall(jobId: string, callId: string): Promise<Call>;
  /** A refusal is an outcome, not an error: check that it is `applied`. */
  intervene(jobId: string, intervention: Intervention): Promise<Outcome>;
  getIntervention(jobId: string, id: string): Promise<Outcome>;
  listApprovals(query?: ApprovalQuery): Promise<Page<Approval>>;
  getApproval(id: string): Promise<Approval>;
  /** A client for another user, on the same connections. */
  as(user: string): Client;
  /** Closes the connections, for clients from `as` too. */
  close(): Promise<void>;
}

/** Connects on first use. */
export function createClient(options: ClientOptions = {}): Client {
  let opening: Promise<Backend> | undefined;
  const open = () =>
    (opening ??= openBackend(options).catch((error: unknown) => {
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
    startJob: bind(startJob),
    getJob: bind(getJob),
    listJobs: bind(listJobs),
    waitForJob: bind(waitForJob),
    retryJob: bind(retryJob),
    readLog: bind(readLog),
    async *followLog(jobId, options) {
      yield* followLog(await callerOn(await open()), jobId, options);
    },
    getCall: bind(getCall),
    intervene: bind(intervene),
    getIntervention: bind(getIntervention),
    listApprovals: bind(listApprovals),
    getApproval: bind(getApproval),
    ...passClient(bind),
    ...permissionClient(bind),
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
