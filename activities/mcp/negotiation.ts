// Finds out whether a server speaks revision 2026-07-28, which opens with `server/discover`, or an older one, which opens
// with `initialize`. The SDK's own `auto` mode starts a stdio server twice, and gives up on an older HTTP server that
// answers `server/discover` with a 5xx or with nothing.
import {
  Client,
  ProtocolError,
  UnsupportedProtocolVersionError,
  type Result,
  type Transport,
  type VersionNegotiationOptions,
} from '@modelcontextprotocol/client';
import { isRecord } from '../../core/kernel/base/json.js';
import { NO_TIMEOUT, type ServerTransport } from './transport.js';

const REVISION = '2026-07-28';

/**
 * Tries `initialize` first, because some older servers exit or stop answering if anything else comes before it.
 * A server that has only the new revision refuses it, and is asked again in the same process.
 */
export async function negotiateOverStdio(transport: ServerTransport, probeMs: number): Promise<Client> {
  try {
    return await connectOlder(transport);
  } catch (refusal) {
    if (!(refusal instanceof ProtocolError)) throw refusal;
    return connectCurrent(transport, probeMs).catch((error: unknown) => {
      throw error instanceof UnsupportedProtocolVersionError ? error : refusal;
    });
  }
}

/** Tries the new revision first. A failed request does no harm to an older HTTP server. */
export async function negotiateOverHttp(transport: ServerTransport, probeMs: number): Promise<Client> {
  try {
    return await connectCurrent(transport, probeMs);
  } catch (refusal) {
    return connectOlder(transport).catch((error: unknown) => {
      throw refusal instanceof UnsupportedProtocolVersionError ? refusal : error;
    });
  }
}

function connectOlder(transport: ServerTransport): Promise<Client> {
  return connect(transport, { mode: 'legacy' });
}

function connectCurrent(transport: ServerTransport, timeoutMs: number): Promise<Client> {
  return connect(transport, { mode: { pin: REVISION }, probe: { timeoutMs } });
}

async function connect(transport: ServerTransport, versionNegotiation: VersionNegotiationOptions): Promise<Client> {
  // With `autoFulfill`, the SDK would send a call again by itself when the server asks for more input.
  const options = { versionNegotiation, inputRequired: { autoFulfill: false } };
  const client = new Client({ name: 'longwatch', version: '1' }, options);
  // This hands us results unchecked. Otherwise one invalid tool would fail a listing, and an odd result a finished call.
  // The method is experimental, so package.json allows only patch releases of the SDK's client.
  client.acceptResultType('tools/list', 'complete');
  client.acceptResultType('tools/call', 'complete');
  await client.connect(lend(transport), { timeout: NO_TIMEOUT });
  return client;
}

/** A started transport as one client sees it. A client whose handshake fails cannot close it, so the next can use it. */
function lend(transport: ServerTransport): Transport {
  const lent: Transport = {
    hasPerRequestStream: transport.hasPerRequestStream,
    start: async () => {},
    close: async () => {},
    send: (message, options) => transport.send(message, options),
    setProtocolVersion: (version) => transport.setProtocolVersion?.(version),
  };
  transport.onmessage = (message) =>
    lent.onmessage?.('result' in message ? { ...message, result: withoutHarmlessFaults(message.result) } : message);
  void transport.closed.then(() => lent.onclose?.());
  return lent;
}

/**
 * The SDK rejects a result with no `resultType`, although the call has run. It also rejects a server for a malformed
 * capability that we do not use, such as `logging: []`, which is how PHP writes an empty object.
 */
function withoutHarmlessFaults(result: Result): Result {
  const { capabilities } = result;
  return {
    resultType: 'complete',
    ...result,
    ...(isRecord(capabilities) && { capabilities: { tools: capabilities.tools } }),
  };
}
