import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { ToolContext } from '../../core/kernel/agents/definitions.js';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { untilAborted } from '../../core/kernel/base/timeouts.js';
import type { ReadyShell, WorkspaceLimits } from '../../core/workspace/config.js';
import { getCall } from '../../store/kernel/calls/calls.js';
import { announce } from '../../store/kernel/base/changes.js';
import { isTransient, type Sql } from '../../store/kernel/base/database.js';
import { findJob } from '../../store/kernel/jobs/jobs.js';
import { readFiles } from '../../store/workspace/files.js';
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
import { Command, type CommandResult } from './command.js';
import { reasonOf } from './disk.js';
import { WorkingCopy } from './working-copy.js';
import { launchIn, unconfinedWarning, type Confinement } from './sandbox.js';
import { logIfLive, addNote, pollWorkspace } from './locking.js';
import { saveScan, listFirst, type Saved } from './save-scan.js';
import { makeTempDir, removeTempDir, touchTempDir, type TempDir } from './temp-dir.js';

export interface ShellSetup {
  limits: WorkspaceLimits;
  shell: ReadyShell;
  confinement: Confinement;
  /** How long to wait for another worker to release its lease. */
  waitMs: number;
}

export class LeaseLost extends Error {}

interface Folder {
  tempDir: TempDir;
  workingCopy: WorkingCopy;
}

const BACKGROUND_ENDED = 'Background processes were ended, because the job parked, stopped or moved to another worker.';

/**
 * A job's workspace as a folder on this worker, with the processes that run in it. Only the worker with the job's lease
 * has one. Every save checks the lease, so a worker that was frozen until its lease expired can change nothing.
 */
export class LeasedFolder {
  acceptsCalls = true;
  /** Settles once its processes and its folder are gone. */
  readonly closed: Promise<void>;
  readonly #lease: Lease;
  readonly #ended = new AbortController();
  readonly #folder: Promise<Folder>;
  /** Commands that are running or not yet saved, each with a controller that stops it and records why. */
  readonly #running = new Map<Command, AbortController>();
  /** Commands that have returned a result, and may have left processes behind. */
  readonly #finished = new Set<Command>();
  #calls = 0;
  #hasEndedBackground = false;
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly base: BaseServices,
    readonly jobId: string,
    private readonly setup: ShellSetup,
  ) {
    this.#lease = { jobId, holder: randomUUID(), leaseMs: base.config.heartbeatMs };
    this.#folder = this.#acquire();
    this.closed = this.#maintain();
  }

  /** Runs a command, and returns its result only after its files are saved. */
  async run(text: string, ctx: ToolContext): Promise<string> {
    this.#calls++;
    try {
      const stop = new AbortController();
      const command = await this.#enqueue((folder) => this.#start(folder, text, ctx, stop));
      if (!command) throw new Error('the command was not run, because the job is stopping.');
      const { output, exitCode } = await this.#waitFor(command, ctx.signal, stop);
      const notes = await this.#enqueue((folder) => this.#saveCommand(folder, command)).catch((cause: unknown) => {
        throw new OutcomeUnknown('the command ran, and what it wrote was not saved', { cause });
      });
      const why = stop.signal.aborted ? String(stop.signal.reason) : 'its shell was killed';
      const ending =
        exitCode === undefined
          ? `The command was ended, because ${why}. What it did until then stands.`
          : `Exit code ${exitCode}`;
      // The output comes last, since the model is shown only the start of a long result.
      return [...[ending, ...notes].map((line) => `[${line}]`), output].join('\n');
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

  async #acquire(): Promise<Folder> {
    const { confinement, limits, waitMs } = this.setup;
    const deadline = Date.now() + waitMs;
    await pollWorkspace(this.base, { ...this.#lease, signal: this.#ended.signal }, async (sql, workspace) => {
      if (!this.acceptsCalls || Date.now() > deadline) throw new Error('another worker is still using it');
      if (workspace.holder !== null && workspace.holder !== this.#lease.holder) {
        if (!workspace.mustLeave) await requestSave(sql, this.jobId, { mustLeave: true });
        return undefined;
      }
      await setHolder(sql, this.#lease);
      if ('problem' in confinement)
        await logIfLive(sql, this.jobId, 'shell_unconfined', unconfinedWarning(confinement));
      return true;
    });
    const tempDir = await makeTempDir(this.base.env);
    return { tempDir, workingCopy: new WorkingCopy(tempDir.files, limits) };
  }

  /** Renews the lease and handles save requests until the lease ends, and then cleans up. */
  async #maintain(): Promise<void> {
    const { changes, db, log } = this.base;
    const warn = (err: unknown) => isTransient(err) || log.warn({ err, job: this.jobId }, 'workspace upkeep failed');
    const folder = await this.#folder.catch(() => this.#abandon());
    if (folder) {
      const renew = () => Promise.all([renewLease(db, this.#lease), touchTempDir(folder.tempDir)]).catch(warn);
      const timer = setInterval(() => void renew(), this.#lease.leaseMs / 5);
      await changes.poll(this.jobId, this.#ended.signal, async () => {
        await this.#handleRequests().catch(warn);
      });
      clearInterval(timer);
      await this.#oneAtATime(() => {});
      await this.#endAll();
      await removeTempDir(folder.tempDir.top).catch((err: unknown) => log.warn({ err }, 'a folder was not removed'));
    }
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
      if (mustLeave) await this.#endBackground();
      await this.#sync(folder, { answered: asked });
    });
  }

  async #start(folder: Folder, text: string, ctx: ToolContext, stop: AbortController): Promise<Command | undefined> {
    const { confinement, shell } = this.setup;
    for (const command of this.#finished) if (!(await command.hasBackground())) await this.#forget(command);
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
    const command = new Command(launchIn(folder.tempDir, confinement, shell), text, shell.maxOutputBytes);
    this.#running.set(command, stop);
    return command;
  }

  async #waitFor(command: Command, signal: AbortSignal, stop: AbortController): Promise<CommandResult> {
    const { timeoutMs } = this.setup.shell;
    const timer = setTimeout(() => stop.abort(`it ran for its limit of ${timeoutMs / 1000} s`), timeoutMs);
    const finished = await untilAborted(untilAborted(command.finished, stop.signal), signal);
    clearTimeout(timer);
    if (!finished) stop.abort('its call was given up');
    if (finished?.value?.value.exitCode === undefined) await command.end();
    return command.finished;
  }

  /** Saves what a command wrote. Returns the notes that the model gets with the command's output. */
  async #saveCommand(folder: Folder, command: Command): Promise<string[]> {
    this.#running.delete(command);
    this.#finished.add(command);
    let notes: string[] = [];
    const problems = await this.#sync(folder, {}, async (sql, workspace) => {
      notes = workspace.notes;
      if (notes.length > 0) await setNotes(sql, workspace, []);
    });
    return [...notes, ...problems];
  }

  async #release(folder: Folder): Promise<void> {
    this.acceptsCalls = false;
    await this.#endBackground();
    await this.#endAll();
    await this.#save(folder, async (sql, workspace, { unsaved }) => {
      if (unsaved) await addNote(sql, workspace, 'workspace_unsaved', `The folder was closed. ${unsaved}`);
      await clearHolder(sql, this.jobId);
    });
    this.#abandon();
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
    const failures = await folder.workingCopy.load(tree, (paths) =>
      this.#withLease((sql) => readFiles(sql, this.jobId, paths)),
    );
    return [
      ...(unsaved ? [`${unsaved} What is not saved will be lost.`] : []),
      ...(failures.length > 0 ? [`The folder could not be given the saved state of ${listFirst(failures)}.`] : []),
    ];
  }

  async #save(
    { tempDir, workingCopy }: Folder,
    also: (sql: Sql, workspace: WorkspaceRow, saved: Saved) => Promise<void>,
  ): Promise<Saved> {
    const scan = await workingCopy.scan();
    // Throws if clean-up removed the folder during the scan, which would look as if every file had been deleted.
    await touchTempDir(tempDir);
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
        this.#abandon();
        const reason = `the workspace cannot be used (${reasonOf(err)}), and the command was not run.`;
        const mayRetry = await this.#folder.then(Boolean, () => false);
        throw mayRetry ? new LeaseLost(reason) : new Error(reason);
      }
    });
  }

  async #endBackground(): Promise<void> {
    for (const command of this.#finished) {
      if (await command.hasBackground()) this.#hasEndedBackground = true;
      await this.#forget(command);
    }
  }

  async #forget(command: Command): Promise<void> {
    await command.end();
    this.#finished.delete(command);
  }

  async #endAll(): Promise<void> {
    await Promise.all([...this.#running.keys(), ...this.#finished].map((command) => command.end()));
  }

  #stopCommands(why: string): void {
    for (const stop of this.#running.values()) stop.abort(why);
  }

  #abandon(): undefined {
    this.acceptsCalls = false;
    this.#ended.abort(new LeaseLost('the workspace is no longer held'));
  }
}
