import type { Logger } from 'pino';
import type { Backend } from '../client/backend.js';
import type { ReadyConfig } from '../core/config.js';

export async function keepPruning(
  _backend: Backend,
  _config: ReadyConfig,
  _log: Logger,
  _stop: AbortSignal,
): Promise<void> {}
