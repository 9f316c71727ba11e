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
  askHolder,
  clearHolder,
  findWorkspace,
  renewClaim,
  setHolder,
  setNotes,
} from '../../store/workspace/workspaces.js';
import type { Claim, WorkspaceRow } from '../../store/workspace/workspaces.js';
import type { Basics } from '../kernel/base/basics.js';
import { Command, type Finish } from './command.js';
import { reasonOf } from './disk.js';
import { Mirror } from './working-copy.js';
import { launchIn, unconfinedWarning, type Confinement } from './sandbox.js';
import { logProgress, tell, untilWorkspace } from './locking.js';
import { saveScan, some, type Saved } from './save-scan.js';
import { makeScratch, removeScratch, touchScratch, type Scratch } from './temp-dir.js';

export interface ShellSetup {
  limits: WorkspaceLimits;
  shell: ReadyShell;
  confinement: Confinement;
  /** How long to wait for another worker to let go. */
  waitMs: number;
}

export class HoldLost extends Error {}

interface Folder {
  scratch: Scratch;
  mirror: Mirror;
}

const BACKGROUND_ENDED = 'Background processes were ended, because the job parked, stopped or moved to another worker.';

/**
 * A job's workspace as a folder on this worker, with the processes that run in it. A job has at most one hold, under a
 * lease. Every save checks the claim, so a worker that was frozen past its lease can change nothing.
 */
export class Hold {
  takesCalls = true;
  /** Settles once its processes and its folder are gone. */
  readonly gone: Promise<void>;
  readonly #claim: Claim;
  readonly #over = new AbortController();
  readonly #folder: Promise<Folder>;
  /** Commands that are running or not yet saved, with the way to say why one is ended. */
  readonly #running = new Map<Command, AbortController>();
  /** Commands that have had their result, and may have left processes behind. */
  readonly #finished = new Set<Command>();
  #calls = 0;
  #hasEndedBackground = false;
  readonly #oneAtATime = pLimit(1);

  constructor(
    private readonly basics: Basics,
    readonly jobId: string,
    private readonly setup: ShellSetup,
  ) {
    this.#claim = { jobId, holder: randomUUID(), leaseMs: basics.config.heartbeatMs };
    this.#folder = this.#take();
    this.gone = this.#keep();
  }

  /** Runs a command, and gives its result only once what it wrote is saved. */
  async run(text: string, ctx: ToolContext): Promise<string> {
    this.#calls++;
    try {
      const stop = new AbortController();
      const command = await this.#inTurn((folder) => this.#start(folder, text, ctx, stop));
      if (!command) throw new Error('the command was not run, because the job is stopping.');
      const { output, exitCode } = await this.#finish(command, ctx.signal, stop);
      const notes = await this.#inTurn((folder) => this.#settle(folder, command)).catch((cause: unknown) => {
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

  /** Ends every process, saves, and lets go. After `limitMs` it only cleans up. */
  async close(limitMs: number): Promise<void> {
    const timer = setTimeout(() => this.#drop(), limitMs);
    this.takesCalls = false;
    this.#stopCommands('the worker stopped');
    await this.#inTurn((folder) => this.#leave(folder)).catch(() => {});
    await this.gone;
    clearTimeout(timer);
  }

  async #take(): Promise<Folder> {
    const { confinement, limits, waitMs } = this.setup;
    const deadline = Date.now() + waitMs;
    await untilWorkspace(this.basics, { ...this.#claim, signal: this.#over.signal }, async (sql, workspace) => {
      if (!this.takesCalls || Date.now() > deadline) throw new Error('another worker is still using it');
      if (workspace.holder !== null && workspace.holder !== this.#claim.holder) {
        if (!workspace.mustLeave) await askHolder(sql, this.jobId, { mustLeave: true });
        return undefined;
      }
      await setHolder(sql, this.#claim);
      if ('problem' in confinement)
        await logProgress(sql, this.jobId, 'shell_unconfined', unconfinedWarning(confinement));
      return true;
    });
    const scratch = await makeScratch(this.basics.env);
    return { scratch, mirror: new Mirror(scratch.files, limits) };
  }

  /** Renews the lease and meets requests until the hold is over, and then cleans up. */
  async #keep(): Promise<void> {
    const { changes, db, log } = this.basics;
    const warn = (err: unknown) => isTransient(err) || log.warn({ err, job: this.jobId }, 'a workspace was not kept');
    const folder = await this.#folder.catch(() => this.#drop());
    if (folder) {
      const renew = () => Promise.all([renewClaim(db, this.#claim), touchScratch(folder.scratch)]).catch(warn);
      const timer = setInterval(() => void renew(), this.#claim.leaseMs / 5);
      await changes.until(this.jobId, this.#over.signal, async () => {
        await this.#look().catch(warn);
      });
      clearInterval(timer);
      await this.#oneAtATime(() => {});
      await this.#endAll();
      await removeScratch(folder.scratch.top).catch((err: unknown) => log.warn({ err }, 'a folder was not removed'));
    }
    // A hold that failed is still named in the row. Nobody need wait out its lease.
    await renewClaim(db, { ...this.#claim, leaseMs: 0 }).catch(warn);
  }

  async #look(): Promise<void> {
    const { db } = this.basics;
    const [workspace, job] = await Promise.all([findWorkspace(db, this.jobId), findJob(db, this.jobId)]);
    if (!job || workspace?.holder !== this.#claim.holder) return this.#drop();
    if (job.ending) this.#stopCommands(job.ending.status === 'cancelled' ? 'the job was cancelled' : 'the job stopped');

    // No step comes before a pause, or before the end of a workflow that was terminated.
    const mustLeave = workspace.mustLeave || job.status !== 'running' || job.ending !== null;
    const { asked, answered } = workspace;
    if (asked === answered && !(mustLeave && this.#calls === 0)) return;
    await this.#inTurn(async (folder) => {
      if (mustLeave && this.#calls === 0) return this.#leave(folder);
      if (mustLeave) await this.#endBackground();
      await this.#sync(folder, { answered: asked });
    });
  }

  async #start(folder: Folder, text: string, ctx: ToolContext, stop: AbortController): Promise<Command | undefined> {
    const { confinement, shell } = this.setup;
    for (const command of this.#finished) if (!(await command.hasBackground())) await this.#forget(command);
    let isWanted = false;
    await this.#sync(folder, { busy: true }, async (sql) => {
      // A worker that thaws may hold a call that was given up on long ago.
      const [job, call] = await Promise.all([findJob(sql, this.jobId), getCall(sql, ctx.idempotencyKey)]);
      isWanted = !job?.ending && !call.result && !call.output;
    });
    if (!isWanted || ctx.signal.aborted || !this.takesCalls) {
      await this.#sync(folder);
      return undefined;
    }
    const command = new Command(launchIn(folder.scratch, confinement, shell), text, shell.maxOutputBytes);
    this.#running.set(command, stop);
    return command;
  }

  async #finish(command: Command, signal: AbortSignal, stop: AbortController): Promise<Finish> {
    const { timeoutMs } = this.setup.shell;
    const timer = setTimeout(() => stop.abort(`it ran for its limit of ${timeoutMs / 1000} s`), timeoutMs);
    const finished = await untilAborted(untilAborted(command.finished, stop.signal), signal);
    clearTimeout(timer);
    if (!finished) stop.abort('its call was given up');
    if (finished?.value?.value.exitCode === undefined) await command.end();
    return command.finished;
  }

  /** Saves what a command wrote. Gives what the model must hear besides its output. */
  async #settle(folder: Folder, command: Command): Promise<string[]> {
    this.#running.delete(command);
    this.#finished.add(command);
    let notes: string[] = [];
    const problems = await this.#sync(folder, {}, async (sql, workspace) => {
      notes = workspace.notes;
      if (notes.length > 0) await setNotes(sql, workspace, []);
    });
    return [...notes, ...problems];
  }

  async #leave(folder: Folder): Promise<void> {
    this.takesCalls = false;
    await this.#endBackground();
    await this.#endAll();
    await this.#save(folder, async (sql, workspace, { unsaved }) => {
      if (unsaved) await tell(sql, workspace, 'workspace_unsaved', `The folder was closed. ${unsaved}`);
      await clearHolder(sql, this.jobId);
    });
    this.#drop();
  }

  /** Saves what commands changed, and loads what file tools did. Gives what is not on both sides, in words. */
  async #sync(
    folder: Folder,
    news: { busy?: true; answered?: number } = {},
    also?: (sql: Sql, workspace: WorkspaceRow) => Promise<void>,
  ): Promise<string[]> {
    const { tree, unsaved } = await this.#save(folder, async (sql, workspace) => {
      await also?.(sql, workspace);
      await renewClaim(sql, this.#claim, { busy: this.#running.size > 0, ...news });
      await announce(sql, this.jobId);
    });
    const failures = await folder.mirror.load(tree, (paths) =>
      this.#whileHeld((sql) => readFiles(sql, this.jobId, paths)),
    );
    return [
      ...(unsaved ? [`${unsaved} What is not saved will be lost.`] : []),
      ...(failures.length > 0 ? [`The folder could not be given the saved state of ${some(failures)}.`] : []),
    ];
  }

  async #save(
    { scratch, mirror }: Folder,
    also: (sql: Sql, workspace: WorkspaceRow, saved: Saved) => Promise<void>,
  ): Promise<Saved> {
    const scan = await mirror.scan();
    // A folder that was being cleaned away must not pass for one whose files were deleted.
    await touchScratch(scratch);
    const result = await this.#whileHeld(async (sql, workspace) => {
      const saved = await saveScan(sql, workspace, { base: mirror.base, scan, limits: this.setup.limits });
      if (this.#hasEndedBackground) await tell(sql, workspace, 'background_ended', BACKGROUND_ENDED);
      await also(sql, workspace, saved);
      return saved;
    });
    this.#hasEndedBackground = false;
    if (result.isAccepted) mirror.base = scan.found;
    return result;
  }

  #whileHeld<T>(work: (sql: Sql, workspace: WorkspaceRow) => Promise<T>): Promise<T> {
    return untilWorkspace(this.basics, { ...this.#claim, signal: this.#over.signal }, (sql, workspace) => {
      if (workspace.holder !== this.#claim.holder) throw new HoldLost('another worker has taken the workspace over');
      return work(sql, workspace);
    });
  }

  /** One thing at a time is done to the folder. After a failure its state is unknown, so the hold is over. */
  #inTurn<T>(work: (folder: Folder) => Promise<T>): Promise<T> {
    return this.#oneAtATime(async () => {
      try {
        const folder = await this.#folder;
        this.#over.signal.throwIfAborted();
        return await work(folder);
      } catch (err) {
        if (!this.#over.signal.aborted)
          this.basics.log.warn({ err, job: this.jobId }, 'a workspace folder is given up');
        this.#drop();
        const reason = `the workspace cannot be used (${reasonOf(err)}), and the command was not run.`;
        const mayWorkAfresh = await this.#folder.then(Boolean, () => false);
        throw mayWorkAfresh ? new HoldLost(reason) : new Error(reason);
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

  #drop(): undefined {
    this.takesCalls = false;
    this.#over.abort(new HoldLost('the workspace is no longer held'));
  }
}
