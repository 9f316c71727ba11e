import { z } from 'zod';
import type { CommandRequest, CommandResult } from '../../../core/workspace/environment.js';
import type { EnvironmentFile, EnvironmentInstance } from '../../../core/workspace/environment.js';
import { connect, type Connection, type Target } from './connection.js';

const resultSchema = z.object({
  output: z.string(),
  notice: z.string(),
  exitCode: z.int().optional(),
  exceeded: z.enum(['time', 'memory']).optional(),
});

const entriesSchema = z.array(
  z.object({
    path: z.string(),
    kind: z.enum(['file', 'folder', 'link', 'other']),
    size: z.number(),
    executable: z.boolean(),
    version: z.string().max(200).optional(),
    problem: z.string().optional(),
  }),
);

/** A folder on an SSH host. A connection that has ended is replaced for the next request, and no request is sent twice. */
export class SshInstance implements EnvironmentInstance {
  readonly #left = new AbortController();
  #connection: Connection;
  #reconnecting: Promise<Connection> | undefined;

  constructor(
    private readonly target: Target,
    connection: Connection,
  ) {
    this.#connection = connection;
  }

  async run({ signal, ...request }: CommandRequest): Promise<CommandResult> {
    const connection = await this.#connected();
    if (signal.aborted) return { output: '' };
    const { id, reply } = connection.ask({ do: 'run', ...request }, resultSchema);
    const abort = () => connection.tell({ do: 'abort', command: id });
    signal.addEventListener('abort', abort);
    const { output, notice, ...ending } = await reply.finally(() => signal.removeEventListener('abort', abort));
    return { output: notice + Buffer.from(output, 'base64').toString(), ...ending };
  }

  stopBackground() {
    return this.#ask({ do: 'stopBackground' }, z.boolean());
  }

  listFiles(maxEntries: number) {
    return this.#ask({ do: 'list', maxEntries }, entriesSchema);
  }

  async readFile(path: string, maxBytes: number) {
    const content = await this.#ask({ do: 'read', path, maxBytes }, z.string().nullable());
    return content === null ? undefined : Buffer.from(content, 'base64');
  }

  async writeFile({ path, kind, content, executable }: EnvironmentFile) {
    await this.#ask(
      { do: 'write', path, kind, executable, content: Buffer.from(content).toString('base64') },
      z.null(),
    );
  }

  async removeFile(path: string) {
    await this.#ask({ do: 'remove', path }, z.null());
  }

  /** Ends the processes and the connection, and waits until the host has done so. */
  async close(): Promise<void> {
    const connection = await this.#connected();
    this.#left.abort(new Error('the instance is suspended'));
    await connection.close();
  }

  cut(): void {
    this.#left.abort(new Error('the instance was given up'));
    this.#connection.cut('the instance was given up');
  }

  async #ask<T>(request: object, schema: z.ZodType<T>): Promise<T> {
    return (await this.#connected()).ask(request, schema).reply;
  }

  async #connected(): Promise<Connection> {
    this.#left.signal.throwIfAborted();
    if (this.#connection.isOpen) return this.#connection;
    return (this.#reconnecting ??= this.#reconnect().finally(() => (this.#reconnecting = undefined)));
  }

  async #reconnect(): Promise<Connection> {
    const connection = await connect(this.target, 'open', this.#left.signal);
    if (!connection) throw new Error(`its folder on ${this.target.host} was removed`);
    // A crash loses what was not yet on disk, and the next save would take that loss for a command's change.
    if (connection.bootId !== this.#connection.bootId) {
      connection.cut('the host has restarted');
      throw new Error(`${this.target.host} has restarted`);
    }
    return (this.#connection = connection);
  }
}
