// One run of the harness: starts the agent, opens its session, and prompts it until it has answered.
import type { NewSessionRequest, StopReason } from '@agentclientprotocol/sdk';
import { z } from 'zod';
import type { HarnessEvents, HarnessHost } from '../../core/harnesses/definitions.js';
import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';
import { digest } from '../../core/kernel/base/ids.js';
import { untilAborted, within } from '../../core/kernel/base/timeouts.js';
import { Calls, type Outcome } from './calls.js';
import { Connection, type TurnEnd } from './connection.js';
import { ACP_LIMITS } from './limits.js';
import { CANCELLED } from './permissions.js';
import { AgentProcess, type Launch } from './process.js';
import { instructionsPrompt, outcomesPrompt, resumePrompt } from './prompts.js';
import { capabilitiesOf } from './terms.js';
import { ToolServer } from './tool-server.js';
import { Turn } from './turn.js';
import { Meter } from './usage.js';

const stateSchema = z.object({
  sessionId: z.string(),
  costUsd: z.number(),
  /** A hash of the instructions that the session has. */
  instructions: z.string().optional(),
  /** Messages for the job with this id, which the agent has not got yet. */
  unread: z.object({ jobId: z.string(), texts: z.array(z.string()) }),
});
type State = z.infer<typeof stateSchema>;

const NO_ANSWER: Partial<Record<StopReason, string>> = {
  refusal: 'its model refused to go on',
  max_tokens: 'its model reached its limit of tokens',
  max_turn_requests: 'it reached its own limit of model calls',
  cancelled: 'it cancelled its own turn',
};

export class Conversation {
  readonly #calls: Calls;
  readonly #tools: ToolServer;
  readonly #meter: Meter;
  readonly #saved: State | undefined;
  readonly #unread: string[];
  /** The rejections whose reasons the agent has been told. */
  readonly #explained: Outcome[] = [];
  #instructions: string | undefined;
  #sessionId = '';
  #connection: Connection | undefined;
  /** Undefined between prompts, so the history that a loaded session replays is ignored. */
  #turn: Turn | undefined;

  constructor(
    private readonly host: HarnessHost,
    private readonly launch: Launch,
  ) {
    const saved = stateSchema.optional().safeParse(host.state);
    if (!saved.success)
      throw new LongwatchError('harness_session_lost', 'another kind of harness began this work. Start a new job.');
    this.#saved = saved.data;
    this.#calls = new Calls(host);
    this.#tools = new ToolServer(this.#calls);
    this.#meter = new Meter(this.#saved?.costUsd ?? 0);
    this.#instructions = this.#saved?.instructions;
    this.#unread = this.#saved?.unread.jobId === host.jobId ? this.#saved.unread.texts : [];
  }

  /** Returns nothing, which makes the agent's last message the job's answer. */
  async run(): Promise<void> {
    const { host } = this;
    host.signal.throwIfAborted();
    const process = await AgentProcess.start(this.launch);
    const connection = new Connection(this.launch.command, process, {
      onUpdate: (notification) => {
        const { sessionId, update } = notification;
        if (this.#turn && sessionId === this.#sessionId && update.sessionUpdate === 'usage_update')
          this.#meter.onUpdate(update);
        this.#turn?.onUpdate(notification);
      },
      onPermission: async (request, withdrawn) => this.#turn?.onPermission(request, withdrawn) ?? CANCELLED,
    });
    this.#connection = connection;
    try {
      await untilAborted(connection.initialize(), host.signal);
      host.signal.throwIfAborted();
      await host.advertise(capabilitiesOf(connection.capabilities));
      const mcpServers = await this.#tools.start(connection.capabilities.mcpCapabilities?.http === true);
      await untilAborted(this.#openSession(connection, { cwd: this.launch.cwd, mcpServers }), host.signal);
      await this.#converse(connection);
    } finally {
      await Promise.all([process.stop(), this.#tools.stop()]);
      connection.close();
    }
    // A message came while the agent was exiting.
    if (this.#unread.length > 0) host.restart();
  }

  onMessage({ text, priority }: HarnessEvents['inject_message']): void {
    this.#unread.push(text);
    const turn = this.#turn;
    // Cutting a call off would make its outcome unknown.
    if (priority === 'interrupt' && turn) void this.#calls.untilNoneOpen().then(() => this.#cancel(turn));
  }

  async #openSession(connection: Connection, params: NewSessionRequest): Promise<void> {
    const { instructions } = this.host;
    if (instructions && connection.capabilities.sessionCapabilities?.systemPrompt) {
      params.systemPrompt = { mode: 'append', content: [{ type: 'text', text: instructions }] };
      this.#instructions = digest(instructions);
    }
    if (this.#saved) await connection.restoreSession(this.#saved.sessionId, params);
    this.#sessionId = this.#saved?.sessionId ?? (await connection.newSession(params));
    await this.#save();
  }

  async #converse(connection: Connection): Promise<void> {
    const { host } = this;
    let texts = [host.isResumed && this.#saved ? resumePrompt(host.prompt, host.earlierCalls) : host.prompt];
    if (host.instructions && this.#instructions !== digest(host.instructions))
      texts.unshift(instructionsPrompt(host.instructions));

    do {
      host.signal.throwIfAborted();
      const { rejectionsToExplain } = await this.#takeTurn(connection, texts);
      this.#explained.push(...rejectionsToExplain);
      const untold = [...rejectionsToExplain, ...(await this.#tools.takeUndelivered())];
      texts = untold.length > 0 ? [outcomesPrompt(untold)] : [];
    } while (texts.length > 0 || this.#unread.length > 0);
  }

  async #takeTurn(connection: Connection, texts: string[]): Promise<Turn> {
    const { host } = this;
    let sentMessages = this.#unread.length;
    // A person's message may ask for what was refused.
    if (sentMessages > 0) this.#explained.length = 0;
    const markRead = () => {
      this.#unread.splice(0, sentMessages);
      sentMessages = 0;
      this.#instructions = digest(host.instructions);
    };
    const turn = new Turn(
      this.#calls,
      { id: this.#sessionId, cwd: this.launch.cwd, explained: this.#explained },
      {
        onFirstOutput: () => {
          markRead();
          if (!this.#calls.hasUnsavedResults) this.#save().catch(() => {});
        },
        onNextStep: () => {
          if (!host.signal.aborted) this.#endStep(0, true).catch(() => {});
        },
      },
    );
    this.#turn = turn;
    let response: TurnEnd | undefined;
    try {
      response = await this.#untilTurnEnds(turn, connection.prompt(this.#sessionId, [...texts, ...this.#unread]));
      if (response) markRead();
      if (response?.stopReason !== 'end_turn' && turn.permissions.areRunning) host.restart();
    } catch (error) {
      // The gate settles the open calls, and asks a person about any that may have run. Then a new process goes on.
      if (!this.#calls.areOpen) throw error;
      void host.progress(`${messageOf(error)}.`);
      host.restart();
    } finally {
      this.#turn = undefined;
      turn.end();
      turn.permissions.close();
      await this.#calls.untilNoneOpen();
      const hasResults = response !== undefined && !host.signal.aborted && turn.rejectionsToExplain.length === 0;
      await this.#endStep(this.#meter.takeTokens(response?.usage?.totalTokens), hasResults);
    }

    host.signal.throwIfAborted();
    const isExpected =
      response?.stopReason === 'cancelled' && (turn.isCancelled || turn.permissions.rejected.length > 0);
    if (response?.stopReason !== 'end_turn' && !isExpected) {
      const why = (response && NO_ANSWER[response.stopReason]) ?? 'it gave no known reason';
      throw new Error(`${this.launch.command} stopped without an answer: ${why}`);
    }
    return turn;
  }

  /** Undefined if the run was stopped, and the agent did not end its turn in time. */
  async #untilTurnEnds(turn: Turn, ending: Promise<TurnEnd>): Promise<TurnEnd | undefined> {
    const ended = await untilAborted(ending, this.host.signal);
    if (ended) return ended.value;
    this.#cancel(turn);
    return within(ACP_LIMITS.cancelMs, () => ending).catch(() => undefined);
  }

  #cancel(turn: Turn): void {
    if (turn !== this.#turn || turn.isCancelled) return;
    turn.isCancelled = true;
    this.#connection?.cancel(this.#sessionId);
  }

  /**
   * Charges one model call. `hasResults` says that the agent has taken in the results that it was given. Until then nothing
   * is saved, because a later run would not be told of them. A cost is charged only with a save, or it would be charged again.
   */
  async #endStep(tokens: number, hasResults: boolean): Promise<void> {
    const canSave = !this.#tools.hasUndelivered && (hasResults || !this.#calls.hasUnsavedResults);
    const costUsd = canSave ? this.#meter.takeCostUsd() : 0;
    await Promise.all([canSave && this.#save(), this.host.report({ tokens, costUsd })]);
  }

  #save(): Promise<void> {
    this.#calls.hasUnsavedResults = false;
    return this.host.save({
      sessionId: this.#sessionId,
      costUsd: this.#meter.totalUsd,
      ...(this.#instructions && { instructions: this.#instructions }),
      unread: { jobId: this.host.jobId, texts: this.#unread },
    } satisfies State);
  }
}
