// The parts of Postgres's wire protocol that are needed to share one backend between connections.

export interface Message {
  /** One letter; empty for the messages that open a connection, which have none. */
  type: string;
  body: Buffer;
}

/** Ends a connection, and is sent to the client with its SQLSTATE. */
export class PgError extends Error {
  constructor(
    readonly sqlState: string,
    message: string,
  ) {
    super(message);
  }
}

export function message(type: string, ...parts: (Buffer | string | number)[]): Message {
  return { type, body: Buffer.concat(parts.map(toBytes)) };
}

function toBytes(part: Buffer | string | number): Buffer {
  if (typeof part === 'string') return Buffer.from(`${part}\0`);
  if (typeof part !== 'number') return part;
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(part);
  return bytes;
}

export function encode(messages: Message[]): Buffer {
  return Buffer.concat(messages.flatMap(({ type, body }) => [Buffer.from(type), toBytes(body.length + 4), body]));
}

export function decode(bytes: Buffer): Message[] {
  const messages: Message[] = [];
  for (let at = 0; at < bytes.length;) {
    const end = at + 1 + bytes.readInt32BE(at + 1);
    messages.push({ type: bytes.toString('latin1', at, at + 1), body: bytes.subarray(at + 5, end) });
    at = end;
  }
  return messages;
}

/** The NUL-terminated string that starts at `start`, and where the next field begins. */
export function stringAt(body: Buffer, start: number): { text: string; next: number } {
  const end = body.indexOf(0, start);
  if (end < 0) throw new PgError('08P01', 'invalid string in message');
  return { text: body.toString('utf8', start, end), next: end + 1 };
}

/** Reads whole messages from a socket. Each read resolves with undefined once the client has gone. */
export class MessageReader {
  readonly #source: AsyncIterator<Buffer>;
  #buffered: Buffer = Buffer.alloc(0);

  constructor(source: AsyncIterable<Buffer>) {
    this.#source = source[Symbol.asyncIterator]();
  }

  async read(maxBytes: number, form: 'typed' | 'opening' = 'typed'): Promise<Message | undefined> {
    const typeBytes = form === 'typed' ? 1 : 0;
    const header = await this.#take(typeBytes + 4);
    if (!header) return undefined;
    const length = header.readInt32BE(typeBytes) - 4;
    if (length < 0 || length > maxBytes) throw new PgError('08P01', 'invalid message length');
    const body = await this.#take(length);
    return body && { type: header.toString('latin1', 0, typeBytes), body };
  }

  async #take(count: number): Promise<Buffer | undefined> {
    const chunks = [this.#buffered];
    for (let size = this.#buffered.length; size < count;) {
      const chunk = await this.#source.next().catch(() => undefined);
      if (!chunk || chunk.done) return undefined;
      chunks.push(chunk.value);
      size += chunk.value.length;
    }
    const bytes = chunks.length > 1 ? Buffer.concat(chunks) : this.#buffered;
    this.#buffered = bytes.subarray(count);
    return bytes.subarray(0, count);
  }
}
