import { createHash, timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import type { Backend, Settings } from './backend.js';
import { Session } from './session.js';
import { encode, message, type Message, MessageReader, PgError, stringAt } from './wire.js';

const PROTOCOL_MAJOR = 3;
const ENCRYPTION_REQUESTS = [80_877_103, 80_877_104];
const AUTHENTICATED = 0;
const SEND_PASSWORD = 3;
const NOT_SETTINGS = ['user', 'database', 'options', 'application_name', 'client_encoding'];

const MAX_OPENING_BYTES = 10_000;
const MAX_MESSAGE_BYTES = 2 ** 28;
/** A client that is idle while it has the lock blocks all others. It may be frozen, or wait for another connection. */
const MAX_IDLE_MS = 30_000;

/** Serves one client until it leaves. Rejects only if PGlite itself fails, which nothing can recover from. */
export async function serveConnection(socket: Socket, backend: Backend, password: string): Promise<void> {
  const reader = new MessageReader(socket);
  const send = (...messages: Message[]) => {
    if (socket.writable) socket.write(encode(messages));
  };
  const refuse = ({ sqlState, message: text }: PgError) => {
    send(message('E', 'SFATAL', 'VFATAL', `C${sqlState}`, `M${text}`, ''));
    socket.destroy();
  };
  socket.on('error', () => {});
  socket.on('timeout', () => refuse(new PgError('25P03', 'terminating connection due to idle-in-transaction timeout')));

  let session: Session | undefined;
  try {
    const parameters = await readStartup(reader, socket);
    if (!parameters) return;
    send(message('R', SEND_PASSWORD));
    checkLogin(await reader.read(MAX_OPENING_BYTES), password, new Map(parameters).get('database'));
    const reported = backend.reportedSettings.map((setting) => message('S', ...setting));
    send(message('R', AUTHENTICATED), ...reported, message('K', 0, 0), message('Z', Buffer.from('I')));

    const settings = parameters.filter(([name]) => !NOT_SETTINGS.includes(name));
    session = new Session(backend, settings, send);
    for (;;) {
      socket.setTimeout(session.hasLock ? MAX_IDLE_MS : 0);
      const request = await reader.read(MAX_MESSAGE_BYTES);
      socket.setTimeout(0);
      if (!request || request.type === 'X') return;
      send(...(await session.handle(request)));
    }
  } catch (error) {
    if (!(error instanceof PgError)) throw error;
    refuse(error);
  } finally {
    socket.destroySoon();
    await session?.close().catch((error: unknown) => {
      if (!(error instanceof PgError)) throw error;
    });
  }
}

/** Undefined if the message is not a login. It may be a request to cancel a query, which PGlite cannot do. */
async function readStartup(reader: MessageReader, socket: Socket): Promise<Settings | undefined> {
  const opening = await reader.read(MAX_OPENING_BYTES, 'opening');
  if (!opening || opening.body.length < 4) return undefined;
  const code = opening.body.readInt32BE(0);
  if (ENCRYPTION_REQUESTS.includes(code)) {
    socket.write('N');
    return readStartup(reader, socket);
  }
  if (code >> 16 !== PROTOCOL_MAJOR) return undefined;

  const parameters: Settings = [];
  for (let name = stringAt(opening.body, 4); name.text;) {
    const value = stringAt(opening.body, name.next);
    parameters.push([name.text, value.text]);
    name = stringAt(opening.body, value.next);
  }
  return parameters;
}

function checkLogin(answer: Message | undefined, password: string, database: string | undefined): void {
  const given = answer?.type === 'p' ? stringAt(answer.body, 0).text : '';
  if (!timingSafeEqual(digest(given), digest(password))) throw new PgError('28P01', 'password authentication failed');
  if (database !== 'postgres') throw new PgError('3D000', 'PGlite serves one database, "postgres". Use a schema.');
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
