// What the agent does in answer to one prompt: its messages and its tool calls.
import type {
  ContentChunk,
  RequestPermissionRequest,
  RequestPermissionResponse,
  SessionNotification,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import type { HarnessHost } from '../../core/harnesses/definitions.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { Calls, Outcome } from './calls.js';
import { ACP_LIMITS } from './limits.js';
import { CANCELLED, isOurTool, Permissions } from './permissions.js';
import { toolOf } from './terms.js';
import { ToolCall } from './tool-call.js';

export interface TurnListener {
  /** The agent has begun to answer, so it has the prompt. */
  onFirstOutput(): void;
  /** The agent's model has read the results of all tool calls so far, and has gone on. */
  onNextStep(): void;
}

export class Turn {
  readonly permissions: Permissions;
  /** The agent has been told to end this turn. */
  isCancelled = false;

  readonly #host: HarnessHost;
  readonly #toolCalls = new Map<string, ToolCall>();
  #message = { text: '', reasoning: '' };
  #messageId: string | undefined;
  #hasOutput = false;
  /** How many requests had been rejected when the agent last said something. */
  #rejectionsSeen = 0;

  constructor(
    private readonly calls: Calls,
    private readonly session: { id: string; cwd: string; explained: Outcome[] },
    private readonly listener: TurnListener,
  ) {
    this.#host = calls.host;
    this.permissions = new Permissions(calls, session.explained);
  }

  /** The rejections that the next prompt has to explain. OpenCode ends its turn at one, without a word. */
  get rejectionsToExplain(): Outcome[] {
    return this.permissions.rejected.length > this.#rejectionsSeen ? this.permissions.unexplained : [];
  }

  /** Throws if the agent goes over a limit. */
  onUpdate({ sessionId, update }: SessionNotification): void {
    if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update')
      return this.#onToolCall(sessionId, update, update.sessionUpdate === 'tool_call');
    // The rest of a sub-agent's session is not the job's.
    if (sessionId !== this.session.id) return;
    if (update.sessionUpdate === 'agent_message_chunk') this.#onChunk(update, 'text');
    if (update.sessionUpdate === 'agent_thought_chunk') this.#onChunk(update, 'reasoning');
    if (update.sessionUpdate === 'plan') {
      this.#endMessage();
      const steps = update.entries.map(({ content, status }) => `${content} (${status.replace('_', ' ')})`);
      void this.#host.progress(`The agent's plan: ${steps.join('; ')}`);
    }
  }

  async onPermission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse> {
    if (this.isCancelled) return CANCELLED;
    return this.permissions.answer(request, this.#findToolCall(request.sessionId, request.toolCall, true), withdrawn);
  }

  /** Logs what is left, however the turn ended. */
  end(): void {
    this.#endMessage();
    for (const call of this.#toolCalls.values())
      if (call.fields.status === 'in_progress') this.#logIfUngated(call, 'began');
    this.#toolCalls.clear();
  }

  #onChunk({ content, messageId }: ContentChunk, kind: 'text' | 'reasoning'): void {
    const text = content.type === 'text' ? content.text : `[${content.type}]`;
    if (messageId && messageId !== this.#messageId && this.#message.text) this.#endMessage();
    this.#messageId = messageId ?? this.#messageId;
    this.#onOutput();
    if (this.#message[kind].length + text.length > LIMITS.replyChars)
      throw new Error(`it wrote a message of over ${LIMITS.replyChars} characters`);
    this.#message[kind] += text;
    if (kind === 'text' && text.trim()) this.#rejectionsSeen = this.permissions.rejected.length;
    this.#host.stream(text, kind);
  }

  #endMessage(): void {
    const { text, reasoning } = this.#message;
    this.#message = { text: '', reasoning: '' };
    if (text.trim() || reasoning.trim()) void this.#host.say(text.trim(), { reasoning: reasoning.trim() || undefined });
  }

  #onToolCall(sessionId: string, update: ToolCallUpdate, isAnnounced: boolean): void {
    // A model may use an id again.
    const mayBeNew = isAnnounced || update.status === 'pending' || update.status === 'in_progress';
    const call = this.#findToolCall(sessionId, update, mayBeNew);
    if (call.isFinished) return;
    call.update(update);
    if (call.isFinished) this.#logIfUngated(call, call.fields.status === 'failed' ? 'tried' : 'did');
  }

  #findToolCall(sessionId: string, update: ToolCallUpdate, mayBeNew: boolean): ToolCall {
    const key = JSON.stringify([sessionId, update.toolCallId]);
    const known = this.#toolCalls.get(key);
    if (known && !(known.isFinished && mayBeNew)) return known;
    this.#endMessage();
    this.#onOutput();
    if (this.#openToolCalls().length >= ACP_LIMITS.openToolCalls)
      throw new Error(`it began over ${ACP_LIMITS.openToolCalls} tool calls without ending them`);
    const call = new ToolCall(update, this.session.cwd);
    this.#toolCalls.set(key, call);
    return call;
  }

  #openToolCalls(): ToolCall[] {
    return [...this.#toolCalls.values()].filter((call) => !call.isFinished && !call.wasRejected);
  }

  /** The protocol does not mark model calls. Output that follows the last result of a set of tool calls is a new one. */
  #onOutput(): void {
    if (!this.#hasOutput) this.listener.onFirstOutput();
    this.#hasOutput = true;
    const finished = [...this.#toolCalls].filter(([, call]) => call.isFinished);
    if (finished.length === 0 || this.#openToolCalls().length > 0) return;
    for (const [key] of finished) this.#toolCalls.delete(key);
    this.listener.onNextStep();
  }

  #logIfUngated(call: ToolCall, verb: string): void {
    if (call.wasAsked || isOurTool(this.calls, call)) return;
    const { kind = 'other', title = call.toolName } = call.fields;
    if (kind === 'fetch') void this.#host.markUntrusted(toolOf('fetch'));
    void this.#host.progress(`The agent ${verb} this without asking (${kind}): ${String(title).slice(0, 2000)}`);
  }
}
