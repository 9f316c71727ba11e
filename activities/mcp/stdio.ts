import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { deserializeMessage, serializeMessage, type JSONRPCMessage } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import type { Logger } from 'pino';
import { codeOf } from '../../core/kernel/base/errors.js';
import type { McpEndpoint, StdioEndpoint } from '../../core/mcp/endpoints.js';
import { MCP_LIMITS } from '../../core/mcp/listings.js';
import { shorten } from '../../core/kernel/base/text.js';
import { within } from '../../core/kernel/base/timeouts.js';
import { ProcessGroup, type StopPolicy } from '../kernel/processes/group.js';
import { NotSent, type ServerTransport } from './transport.js';

const STDERR_CHARS = 2000;
const STOP: StopPolicy = { signal: 'SIGTERM', graceSeconds: 1 };

/**
 * The SDK's stdio transport stops only the process that it started, which may be a wrapper such as npx.
 * It also misses that process's exit while a descendant keeps the pipes open.
 */
export class StdioTransport implements ServerTransport {
  onmessage?: ServerTransport['onmessage'];
  #onClosed = () => {};
  readonly closed = new Promise<void>((resolve) => (this.#onClosed = resolve));
  ending?: string;
  stderr = '';
  readonly #endpoint: StdioEndpoint & McpEndpoint;
  readonly #log: Logger;
  #group: ProcessGroup | undefined;
  #closing: Promise<void> | undefined;

  constructor(endpoint: StdioEndpoint & McpEndpoint, log: Logger) {
    this.#endpoint = endpoint;
    this.#log = log;
  }

  async start(): Promise<void> {
    const { command, args, env, cwd } = this.#endpoint;
    try {
      this.#group = new ProcessGroup(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env } }, STOP);
      await once(this.#group.child, 'spawn');
    } catch (error) {
      // Node's error lists the arguments, which may hold a secret.
      throw new NotSent(`its command could not be started (${String(codeOf(error))}); check command and cwd`);
    }
    const { child, watchdog } = this.#group;
    if (!watchdog?.pid) this.#log.warn('/bin/sh did not start, so this MCP server may outlive a worker that is killed');
    child.on('exit', (code, signal) => this.#fail(`it exited with ${signal ?? `code ${code}`}`));
    child.stdin?.on('error', () => void this.close());
    readLines(child.stderr, { line: (line) => this.#logOutput(line) });
    readLines(child.stdout, {
      line: (line) => this.#receive(line),
      tooLong: () => this.#fail(`it sent a message of over ${MCP_LIMITS.messageBytes} bytes`),
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#group?.child.stdin;
    if (this.#closing || !input?.writable) throw new NotSent(this.ending ?? 'it has stopped');
    input.write(serializeMessage(message));
  }

  /** `closed` waits for the pipes to drain, because a server may exit right after it answers. */
  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      if (this.#group) await stopServer(this.#group);
      this.#onClosed();
    })());
  }

  #fail(why: string): void {
    this.ending ??= why;
    void this.close();
  }

  #receive(line: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(line);
    } catch {
      return this.#logOutput(line);
    }
    this.onmessage?.(message);
  }

  #logOutput(line: string): void {
    const text = shorten(this.#endpoint.redact(line), STDERR_CHARS);
    this.#log.debug({ stderr: text }, 'an MCP server wrote');
    this.stderr = `${this.stderr}\n${text}`.slice(-STDERR_CHARS).trim();
  }
}

/** Closing its input asks a server to exit. It gets a grace period for that before any signal is sent. */
async function stopServer(group: ProcessGroup): Promise<void> {
  const { stdin, exitCode, signalCode } = group.child;
  stdin?.end();
  if (exitCode === null && signalCode === null)
    await within(STOP.graceSeconds * 1000, () => group.closed).catch(() => {});
  await group.stop();
}

/** Unlike node:readline, this limits how much of one line is kept in memory. */
function readLines(stream: Readable | null, on: { line(line: string): void; tooLong?(): void }): void {
  let [parts, bytes]: [Buffer[], number] = [[], 0];
  const add = (part: Buffer) => {
    bytes += part.length;
    if (bytes <= MCP_LIMITS.messageBytes) parts.push(part);
    else on.tooLong?.();
  };
  const flush = () => {
    const line = bytes <= MCP_LIMITS.messageBytes ? Buffer.concat(parts).toString().trimEnd() : '';
    [parts, bytes] = [[], 0];
    if (line) on.line(line);
  };
  stream?.on('end', flush).on('error', flush);
  stream?.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf('\n'); end !== -1; start = end + 1, end = chunk.indexOf('\n', start)) {
      add(chunk.subarray(start, end));
      flush();
    }
    add(chunk.subarray(start));
  });
}
