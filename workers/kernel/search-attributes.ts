import type { Logger } from 'pino';
import { callTemporal, type Backend } from '../../client/kernel/base/backend.js';
import { messageOf } from '../../core/kernel/base/errors.js';
import { SEARCH_ATTRIBUTES } from '../../core/kernel/jobs/protocol.js';

const KEYWORD = 2;

/** Registers our search attributes where we may. False if the namespace lacks them: jobs then run without. */
export async function ensureSearchAttributes(backend: Backend, log: Logger): Promise<boolean> {
  const { namespace } = backend.settings;
  const names = Object.values(SEARCH_ATTRIBUTES);
  // Using them in a query needs no operator's rights, unlike listing them.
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
    // Not our own error, whose remedy is for a Temporal that cannot be used at all.
    const reason = messageOf((err instanceof Error && err.cause) || err);
    log.warn(
      { reason },
      `jobs will run without search attributes. To have them, add ${names.join(', ')} to the namespace as Keyword`,
    );
    return false;
  }
}
