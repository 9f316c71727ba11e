import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { newId } from '../../core/kernel/base/ids.js';
import { untilAborted, within } from '../../core/kernel/base/timeouts.js';
import type { ReadyShell, WorkspaceLimits } from '../../core/workspace/config.js';
import { LOCAL, outlastsParks, type CommandResult } from '../../core/workspace/environment.js';
import type { Environment, EnvironmentInstance } from '../../core/workspace/environment.js';
import type { Tree } from '../../core/workspace/tree.js';
import { getCall } from '../../store/kernel/calls/calls.js';
import { announce } from '../../store/kernel/base/changes.js';
import { isTransient, type Sql } from '../../store/kernel/base/database.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { readFiles, readTree } from '../../store/workspace/files.js';
import { claimInstance, forgetInstance, markSuspended, type ClaimedInstance } from '../../store/workspace/instances.js';
import {
  requestSave,
  clearHolder,
  findWorkspace,
  renewLease,
  setHolder,
  setNotes,
} from '../../store/workspace/workspaces.js';
import type { Lease, WorkspaceRow } from '../../store/workspace/workspaces.js';
import type { BaseServices } from '../kernel/base/services.js';
import { DESTROY_WITHIN_MS } from './clean-up.js';
import { describeEnding } from './endings.js';
import { reasonOf } from './file-errors.js';
import { logIfLive, addNote, pollWorkspace } from './locking.js';
import { saveScan, listFirst, type Saved } from './save-scan.js';
import { limited, limitedFiles, runCommand } from './time-limits.js';
import { WorkingCopy } from './working-copy.js';

export interface ShellSetup {
  limits: WorkspaceLimits;
  shell: ReadyShell;
  environment: Environment;
  /** For the job's log, if commands run on the worker with no sandbox. */
  unconfinedWarning: string | undefined;
  /** How long to wait for another worker to release its lease. */
  waitMs: number;
}

export class LeaseLost extends Error {}

interface Folder {
  id: string;
  instance: EnvironmentInstance;
  workingCopy: WorkingCopy;
}

interface RunningCommand {
  /** Ends the command, and records why. */
  stop: AbortController;
  result: Promise<CommandResult>;
}

const BACKGROUND_ENDED = 'Background processes were ended, because the job parked, stopped or moved to another worker.';

/**
 * A job's workspace as a folder in an instance of its environment. Only the worker with the job's lease has one. Every
 * save checks the lease, so a worker that was frozen until its lease expired can change nothing.
 */
export class LeasedFolder {
  acceptsCalls = true;
  /** Settles once the lease has ended, and the instance is suspended or given up. */
  readonly closed: Promise<void>;
  readonly #lease: Lease;
  readonly #ended = new AbortController();
  readonly #claimed: Promise<ClaimedInstance>;
  readonly #folder: Promise<Folder>;
  /** Commands that are running or not yet saved. */
  readonly #running = new Set<RunningCommand>();
  /** False once the instance is at rest. Another worker may then take it, so this one must not destroy it. */
  #ownsInstance = true;
  #calls = 0;
  #hasEndedBackground = false;
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly base: BaseServices,
    readonly jobId: string,
    private readonly setup: ShellSetup,
  ) {
    this.#lease = { jobId, holder: randomUUID(), leaseMs: base.config.heartbeatMs };
    // Each file that is being read or written listens to it.
    setMaxListeners(0, this.#ended.signal);
    this.#claimed = this.#acquire();
    this.#folder = this.#claimed.then((claimed) => this.#open(claimed));
    this.closed = this.#maintain();
  }

  /** Waits until the instance is created or restored. */
  async opened(): Promise<void> {
    await this.#folder;
  }

  /** Runs a command, and returns its result only after its files are saved. */
  async run(text: string, ctx: ToolContext): Promise<string> {
    this.#calls++;
    try {
      const command = await this.#enqueue((folder) => this.#start(folder, text, ctx));
      if (!command) throw new Error('the command was not run, because the job is stopping.');
      const result = await this.#waitFor(command, ctx.signal);
      const notes = await this.#enqueue((folder) => this.#saveCommand(folder, command)).catch((cause: unknown) => {
        throw new OutcomeUnknown('the command ran, and what it wrote was not saved', { cause });
      });
      const ending = describeEnding(result, command.stop.signal, this.setup.shell);
      // The output comes last, since the model is shown only the start of a long result.
      return [...[ending, ...notes].map((line) => `[${line}]`), result.output].join('\n');
    } finally {
      this.#calls--;
    }
  }

  /** Stops every process, saves, and releases the lease. After `limitMs` it gives up saving, and only cleans up. */
  async close(limitMs: number): Promise<void> {
    const timer = setTimeout(() => this.#abandon(), limitMs);
    this.acceptsCalls = false;
    this.#stopCommands('the worker stopped');
    await this.#enqueue((folder) => this.#release(folder)).catch(() => {});
    await this.closed;
    clearTimeout(timer);
  }

  #acquire(): Promise<ClaimedInstance> {
    const { environment, unconfinedWarning, waitMs } = this.setup;
    const deadline = Date.now() + waitMs;
    return pollWorkspace(this.base, { ...this.#lease, signal: this.#ended.signal }, async (sql, workspace) => {
      if (!this.acceptsCalls || Date.now() > deadline) throw new Error('another worker is still using it');
      if (workspace.holder !== null && workspace.holder !== this.#lease.holder) {
        if (!workspace.mustLeave) await requestSave(sql, this.jobId, { mustLeave: true });
        return undefined;
      }
      await setHolder(sql, this.#lease);
      if (unconfinedWarning) await logIfLive(sql, this.jobId, 'shell_unconfined', unconfinedWarning);
      // A local instance needs no row: it keeps nothing at rest, and each machine tidies its own folders.
      if (environment.name === LOCAL) return { id: newId('env'), isSuspended: false };
      return claimInstance(sql, this.#lease, environment.name);
    });
  }

  async #open({ id, isSuspended }: ClaimedInstance): Promise<Folder> {
    const { environment, limits } = this.setup;
    const { signal: ended } = this.#ended;
    const copyIn = (instance: EnvironmentInstance) => new WorkingCopy(limitedFiles(instance, ended), limits);
    const savedTree = () => this.#withLease((sql) => readTree(sql, this.jobId));
    const restore = isSuspended && environment.restore?.bind(environment);
    if (!restore) {
      const instance = await limited((signal) => environment.create(id, signal), ended);
      return { id, instance, workingCopy: copyIn(instance) };
    }

    // If the environment cannot be reached, the instance stays as it is for the next try.
    this.#ownsInstance = false;
    let refilled: WorkingCopy | undefined;
    const refill = async (empty: EnvironmentInstance) => {
      this.#ownsInstance = true;
      refilled = copyIn(empty);
      await this.#load(refilled, await savedTree());
    };
    const instance = await limited((signal) => restore(id, signal, refill), ended);
    this.#ownsInstance = true;
    if (refilled) return { id, instance, workingCopy: refilled };

    // No command ran while it was at rest. So where it differs from the saved files, the next load corrects it.
    const workingCopy = copyIn(instance);
    workingCopy.base = await savedTree();
    const { found, excess, skipsSaved } = await workingCopy.scan();
    // A file tool may have changed what cannot be compared, so a new instance takes this one's place.
    if (excess || skipsSaved) throw new LeaseLost(excess ?? 'its folder cannot be compared with the saved files');
    workingCopy.base = found;
    return { id, instance, workingCopy };
  }

  /** Renews the lease and handles save requests until the lease ends, and then cleans up. */
  async #maintain(): Promise<void> {
    const { changes, db, log } = this.base;
    const warn = (err: unknown) => isTransient(err) || log.warn({ err, job: this.jobId }, 'workspace upkeep failed');
    const timer = setInterval(() => void renewLease(db, this.#lease).catch(warn), this.#lease.leaseMs / 5);
    const folder = await this.#folder.catch(() => void (this.acceptsCalls = false));
    const claimed = await this.#claimed.catch(() => undefined);
    if (folder) {
      await changes.poll(this.jobId, this.#ended.signal, async () => {
        await this.#handleRequests().catch(warn);
      });
      await this.#oneAtATime(() => {});
    }
    // If this fails, the row stays, and a background task tries again.
    if (claimed && this.#ownsInstance)
      await this.#destroy(claimed.id)
        .then(() => forgetInstance(db, claimed.id))
        .catch(warn);
    // No command has run, so nothing is lost.
    if (claimed && !folder)
      await this.#giveBack(async (sql) => this.#ownsInstance || markSuspended(sql, claimed.id)).catch(warn);
    this.#abandon();
    clearInterval(timer);
    // After a failure the row still names this holder. Expire the lease now, so that no worker waits for it.
    await renewLease(db, { ...this.#lease, leaseMs: 0 }).catch(warn);
  }

  async #handleRequests(): Promise<void> {
    const { db } = this.base;
    const [workspace, job] = await Promise.all([findWorkspace(db, this.jobId), findJob(db, this.jobId)]);
    if (!job || workspace?.holder !== this.#lease.holder) return this.#abandon();
    if (job.ending) this.#stopCommands(job.ending.status === 'cancelled' ? 'the job was cancelled' : 'the job stopped');

    // Check the job too: nothing asks for a release when a job is paused or its workflow is terminated.
    const mustLeave = workspace.mustLeave || job.status !== 'running' || job.ending !== null;
    const { asked, answered } = workspace;
    if (asked === answered && !(mustLeave && this.#calls === 0)) return;
    await this.#enqueue(async (folder) => {
      if (mustLeave && this.#calls === 0) return this.#release(folder);
      if (mustLeave) await this.#endBackground(folder);
      await this.#sync(folder, { answered: asked });
    });
  }

  async #start(folder: Folder, text: string, ctx: ToolContext): Promise<RunningCommand | undefined> {
    let isWanted = false;
    await this.#sync(folder, { busy: true }, async (sql) => {
      // A worker that was frozen may resume with a call that timed out long ago.
      const [job, call] = await Promise.all([findJob(sql, this.jobId), getCall(sql, ctx.idempotencyKey)]);
      isWanted = !job?.ending && !call.result && !call.output;
    });
    if (!isWanted || ctx.signal.aborted || !this.acceptsCalls) {
      await this.#sync(folder);
      return undefined;
    }
    const stop = new AbortController();
    const command = { stop, result: runCommand(folder.instance, text, this.setup.shell, stop.signal) };
    this.#running.add(command);
    return command;
  }

  async #waitFor({ stop, result }: RunningCommand, signal: AbortSignal): Promise<CommandResult> {
    try {
      if (!(await untilAborted(result, signal))) stop.abort('its call was given up');
      return await result;
    } catch (cause) {
      this.base.log.warn({ err: cause, job: this.jobId }, 'an environment failed during a command, and is given up');
      this.#abandon();
      throw new OutcomeUnknown('the environment failed during the command', { cause });
    }
  }

  /** Saves what a command wrote. Returns the notes that the model gets with the command's output. */
  async #saveCommand(folder: Folder, command: RunningCommand): Promise<string[]> {
    this.#running.delete(command);
    let notes: string[] = [];
    const problems = await this.#sync(folder, {}, async (sql, workspace) => {
      notes = workspace.notes;
      if (notes.length > 0) await setNotes(sql, workspace, []);
    });
    return [...notes, ...problems];
  }

  /** Stops background work, saves the files, suspends the instance, and only then lets a park go on. */
  async #release(folder: Folder): Promise<void> {
    const { environment } = this.setup;
    this.acceptsCalls = false;
    await Promise.all([...this.#running].map(({ result }) => result));
    await this.#endBackground(folder);
    const { isAccepted } = await this.#save(folder, async (sql, workspace, { unsaved }) => {
      if (unsaved) await addNote(sql, workspace, 'workspace_unsaved', `The folder was closed. ${unsaved}`);
    });
    // An instance whose files are over the limits could not be compared with the saved ones later.
    const isKept = isAccepted && outlastsParks(environment);
    if (!isKept) await this.#destroy(folder.id);
    else if (environment.suspendable)
      await limited(async (signal) => environment.suspend?.(folder.id, signal), this.#ended.signal);
    this.#ownsInstance = false;
    await this.#giveBack((sql) => (isKept ? markSuspended : forgetInstance)(sql, folder.id));
    this.#abandon();
  }

  /** Ends the lease with no loss. */
  async #giveBack(recordInstance: (sql: Sql) => Promise<unknown>): Promise<void> {
    await this.#withLease(async (sql) => {
      await recordInstance(sql);
      await clearHolder(sql, this.jobId);
      return true;
    });
  }

  #destroy(id: string): Promise<void> {
    return within(DESTROY_WITHIN_MS, (signal) => this.setup.environment.destroy(id, signal));
  }

  /** Saves what commands changed, and loads what file tools changed. Returns a message for each part that failed. */
  async #sync(
    folder: Folder,
    progress: { busy?: true; answered?: number } = {},
    also?: (sql: Sql, workspace: WorkspaceRow) => Promise<void>,
  ): Promise<string[]> {
    const { tree, unsaved } = await this.#save(folder, async (sql, workspace) => {
      await also?.(sql, workspace);
      await renewLease(sql, this.#lease, { busy: this.#running.size > 0, ...progress });
      await announce(sql, this.jobId);
    });
    const failures = await this.#load(folder.workingCopy, tree);
    return [
      ...(unsaved ? [`${unsaved} What is not saved will be lost.`] : []),
      ...(failures.length > 0 ? [`The folder could not be given the saved state of ${listFirst(failures)}.`] : []),
    ];
  }

  #load(workingCopy: WorkingCopy, tree: Tree): Promise<string[]> {
    return workingCopy.load(tree, (paths) => this.#withLease((sql) => readFiles(sql, this.jobId, paths)));
  }

  async #save(
    { workingCopy }: Folder,
    also: (sql: Sql, workspace: WorkspaceRow, saved: Saved) => Promise<void>,
  ): Promise<Saved> {
    const scan = await workingCopy.scan();
    const result = await this.#withLease(async (sql, workspace) => {
      const saved = await saveScan(sql, workspace, { base: workingCopy.base, scan, limits: this.setup.limits });
      if (this.#hasEndedBackground) await addNote(sql, workspace, 'background_ended', BACKGROUND_ENDED);
      await also(sql, workspace, saved);
      return saved;
    });
    this.#hasEndedBackground = false;
    if (result.isAccepted) workingCopy.base = scan.found;
    return result;
  }

  #withLease<T>(work: (sql: Sql, workspace: WorkspaceRow) => Promise<T>): Promise<T> {
    return pollWorkspace(this.base, { ...this.#lease, signal: this.#ended.signal }, (sql, workspace) => {
      if (workspace.holder !== this.#lease.holder) throw new LeaseLost('another worker has taken the workspace over');
      return work(sql, workspace);
    });
  }

  /** Runs operations on the folder one at a time. After a failure its state is unknown, so the lease is ended. */
  #enqueue<T>(work: (folder: Folder) => Promise<T>): Promise<T> {
    return this.#oneAtATime(async () => {
      try {
        const folder = await this.#folder;
        this.#ended.signal.throwIfAborted();
        return await work(folder);
      } catch (err) {
        if (!this.#ended.signal.aborted)
          this.base.log.warn({ err, job: this.jobId }, 'a workspace folder failed, and its lease is released');
        const isOpen = await this.#folder.then(Boolean, () => false);
        if (isOpen) this.#abandon();
        const reason = `the workspace cannot be used (${reasonOf(err)}), and the command was not run.`;
        throw isOpen || err instanceof LeaseLost ? new LeaseLost(reason) : new Error(reason);
      }
    });
  }

  async #endBackground({ instance }: Folder): Promise<void> {
    if (await limited(() => instance.stopBackground(), this.#ended.signal)) this.#hasEndedBackground = true;
  }

  #stopCommands(why: string): void {
    for (const { stop } of this.#running) stop.abort(why);
  }

  #abandon(): undefined {
    this.acceptsCalls = false;
    this.#stopCommands('the workspace was lost');
    this.#ended.abort(new LeaseLost('the workspace is no longer held'));
  }
}
