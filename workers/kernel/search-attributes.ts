import type { Logger } from 'pino';
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { messageOf } from '../../core/kernel/base/errors.js';
import { SEARCH_ATTRIBUTES } from '../../core/kernel/jobs/protocol.js';

const KEYWORD = 2;

/** Registers our search attributes if permitted. Returns false if they are unavailable, and jobs then run without them. */
export async function ensureSearchAttributes(backend: Backend, log: Logger): Promise<boolean> {
  const { namespace } = backend.settings;
  const names = Object.values(SEARCH_ATTRIBUTES);
  // Test them with a query, because listing them needs operator rights.
  const query = names.map((name) => `${name} = ''`).join(' AND ');
  const areUsable = () =>
    callTemporal(backend, ({ workflow }) => workflow.count(query)).then(
      () => true,
      () => false,
    );
  if (await areUsable()) return true;

  const { operatorService } = backend.connection;
  const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
  try {
    await callTemporal(backend, () => operatorService.addSearchAttributes({ namespace, searchAttributes }));
    return true;
  } catch (err) {
    if (await areUsable()) return true;
    // Report the cause. Our own error's advice is for a Temporal that cannot be reached at all.
    const reason = messageOf((err instanceof Error && err.cause) || err);
    const remedy = `To have them, add ${names.join(', ')} to the namespace as Keyword`;
    log.warn({ reason }, `jobs will run without search attributes. ${remedy}`);
    return false;
  }
}
