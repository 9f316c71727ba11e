import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { ERROR_STATUS } from '../../core/kernel/base/errors.js';
import type { Exchange } from './holding.js';

/** Runs the work for an MCP request. Its error becomes a JSON-RPC error with the code and the words that the API would use. */
export async function withProtocolErrors<T>({ explain }: Exchange, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ProtocolError) throw error;
    const { code, message } = explain(error);
    const kind = ERROR_STATUS[code] < 500 ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError;
    throw new ProtocolError(kind, `${code}: ${message}`, { code });
  }
}
