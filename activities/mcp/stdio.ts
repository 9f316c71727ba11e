import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { deserializeMessage, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import type { Logger } from 'pino';
import { codeOf } from '../../core/kernel/base/errors.js';
import type { McpEndpoint, StdioEndpoint } from '../../core/mcp/endpoints.js';
import { MCP_LIMITS } from '../../core/mcp/listings.js';
import { shorten } from '../../core/kernel/base/text.js';
import { startProcess, type ServerProcess } from './processes.js';
import { NotSent, type ServerTransport } from './transport.js';

const STDERR_CHARS = 2000;

/** The SDK's own ends only the process that it started, and misses a death while a descendant holds the pipes. */
export class StdioTransport implements ServerTransport {
  onmessage?: ServerTransport['onmessage'];
  onclose?: () => void;
  ending?: string;
  stderr = '';
  readonly #endpoint: StdioEndpoint & McpEndpoint;
  readonly #log: Logger;
  #process: ServerProcess | undefined;
  #closing: Promise<void> | undefined;

  constructor(endpoint: StdioEndpoint & McpEndpoint, log: Logger) {
    this.#endpoint = endpoint;
    this.#log = log;
  }

  async start(): Promise<void> {
    try {
      this.#process = startProcess(this.#endpoint, this.#log);
      await once(this.#process.child, 'spawn');
    } catch (error) {
      // Node's error lists the arguments, which may hold a secret.
      throw new NotSent(`its command could not be started (${String(codeOf(error))}); check command and cwd`);
    }
    const { child } = this.#process;
    child.on('exit', (code, signal) => this.#fail(`it exited with ${signal ?? `code ${code}`}`));
    child.stdin.on('error', () => void this.close());
    readLines(child.stderr, { line: (line) => this.#note(line) });
    readLines(child.stdout, {
      line: (line) => this.#receive(line),
      tooLong: () => this.#fail(`it sent a message of over ${MCP_LIMITS.messageBytes} bytes`),
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#process?.child.stdin;
    if (this.#closing || !input?.writable) throw new NotSent(this.ending ?? 'it has stopped');
    input.write(serializeMessage(message));
  }

  /** `onclose` waits for the pipes to drain, since a server may answer and exit in one breath. */
  close(): Promise<void> {
    return (this.#closing ??= (async () => {
      await this.#process?.end();
      this.onclose?.();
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
      return this.#note(line);
    }
    this.onmessage?.(message);
  }

  #note(line: string): void {
    const text = shorten(this.#endpoint.redact(line), STDERR_CHARS);
    this.#log.debug({ stderr: text }, 'an MCP server wrote');
    this.stderr = `${this.stderr}\n${text}`.slice(-STDERR_CHARS).trim();
  }
}

/** Unlike node:readline, it does not hold a line of any length. */
function readLines(stream: Readable, on: { line(line: string): void; tooLong?(): void }): void {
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
  stream.on('end', flush).on('error', flush);
  stream.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf('\n'); end !== -1; start = end + 1, end = chunk.indexOf('\n', start)) {
      add(chunk.subarray(start, end));
      flush();
    }
    add(chunk.subarray(start));
  });
}
