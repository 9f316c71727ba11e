// The protocol's requests to one agent process, and their errors in plain words.
import {
  client,
  MessageTooLargeError,
  PROTOCOL_VERSION,
  RequestError,
  type AgentCapabilities,
  type AuthMethod,
  type ClientConnection,
  type InitializeRequest,
  type NewSessionRequest,
  type PromptResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionNotification,
} from '@agentclientprotocol/sdk';
import { VERSION } from '../../client/kernel/base/package.js';
import { LongwatchError, messageOf } from '../../core/kernel/base/errors.js';
import { shorten } from '../../core/kernel/base/text.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { ACP_LIMITS } from './limits.js';
import type { AgentProcess } from './process.js';
import { restoreMethod } from './terms.js';

const AUTH_REQUIRED = -32000;

/** `usage` is not a stable part of the protocol yet. The SDK passes it on unchecked. */
export type TurnEnd = PromptResponse & { usage?: { totalTokens?: unknown } | null };

/** If one of these throws, the connection ends with that error. */
export interface AgentListener {
  onUpdate(notification: SessionNotification): void;
  onPermission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse>;
}

export class Connection {
  capabilities: AgentCapabilities = {};
  #authMethods: AuthMethod[] = [];
  readonly #connection: ClientConnection;

  constructor(
    private readonly command: string,
    private readonly process: AgentProcess,
    listener: AgentListener,
  ) {
    this.#connection = client({ name: 'longwatch' })
      .onNotification('session/update', ({ params }) => {
        try {
          listener.onUpdate(params);
        } catch (error) {
          this.close(error);
        }
      })
      .onRequest('session/request_permission', ({ params, signal }) =>
        listener.onPermission(params, signal).catch((error: unknown) => {
          this.close(error);
          throw error;
        }),
      )
      .connect(process.stream);
  }

  /** Offers no files and no terminal, so the agent uses its own. */
  async initialize(limitMs: number = ACP_LIMITS.startMs): Promise<void> {
    const params: InitializeRequest = {
      protocolVersion: PROTOCOL_VERSION,
      clientInfo: { name: 'longwatch', version: VERSION },
    };
    const failure = 'did not start as an ACP agent, so check command and args';
    const response = await within(limitMs, () => this.#connection.agent.request('initialize', params)).catch(
      (error: unknown) => this.#explain(failure, error),
    );
    if (response.protocolVersion !== PROTOCOL_VERSION) {
      const versions = `version ${response.protocolVersion} of ACP, and Longwatch speaks version ${PROTOCOL_VERSION}`;
      throw new Error(`${this.command} speaks ${versions}`);
    }
    this.capabilities = response.agentCapabilities ?? {};
    this.#authMethods = response.authMethods ?? [];
  }

  async newSession(params: NewSessionRequest): Promise<string> {
    const { sessionId } = await within(ACP_LIMITS.startMs, () =>
      this.#connection.agent.request('session/new', params),
    ).catch((error: unknown) => this.#explain('did not open a session', error));
    if (typeof sessionId !== 'string') throw new Error(`${this.command} opened a session without an id`);
    return sessionId;
  }

  async restoreSession(sessionId: string, params: NewSessionRequest): Promise<void> {
    const method = restoreMethod(this.capabilities);
    const lost = (why: string, remedy: string) =>
      new LongwatchError(
        'harness_session_lost',
        `${this.command} cannot restore its session ${sessionId} on this worker (${why}), and was not started over. ${remedy}`,
      );
    if (!method)
      throw lost('it cannot load sessions', 'Start a new job. A longer hold gives people more time to answer it.');
    try {
      await within(ACP_LIMITS.startMs, () => this.#connection.agent.request(method, { ...params, sessionId }));
    } catch (error) {
      if (!(error instanceof RequestError) || error.code === AUTH_REQUIRED)
        return this.#explain('did not load its session', error);
      const remedy = 'Give every worker the folder where it keeps its sessions and retry the job, or start a new job.';
      throw lost(this.#describe(error), remedy);
    }
  }

  prompt(sessionId: string, texts: string[]): Promise<TurnEnd> {
    return this.#connection.agent
      .request('session/prompt', { sessionId, prompt: [{ type: 'text', text: texts.join('\n\n') }] })
      .catch((error: unknown) => this.#explain('did not finish its turn', error));
  }

  cancel(sessionId: string): void {
    this.#connection.agent.notify('session/cancel', { sessionId }).catch(() => {});
  }

  close(reason?: unknown): void {
    this.#connection.close(reason);
  }

  #describe(error: unknown): string {
    if (error instanceof MessageTooLargeError) return `it sent a message of over ${error.maxMessageBytes} bytes`;
    const data = error instanceof RequestError && error.data ? ` ${JSON.stringify(error.data)}` : '';
    return shorten(this.process.redact(messageOf(error) + data), 500);
  }

  async #explain(failure: string, error: unknown): Promise<never> {
    if (error instanceof RequestError) {
      if (error.code !== AUTH_REQUIRED) throw new Error(`${this.command} ${failure}: ${this.#describe(error)}`);
      const ways = this.#authMethods.map(({ name, description }) => description ?? name).join('; ');
      const remedy = `put its API key in env, or log in to it as the worker's user${ways && `. It offers: ${ways}`}`;
      throw new Error(`${this.command} is not logged in: ${this.#describe(error)}; ${remedy}`);
    }
    if (!(error instanceof MessageTooLargeError)) await this.process.untilExited();
    const { ending, output } = this.process;
    const why = (!(error instanceof MessageTooLargeError) && ending) || this.#describe(error);
    throw new Error(`${this.command} ${failure}: ${why}${output && `. It last printed: ${output}`}`);
  }
}
