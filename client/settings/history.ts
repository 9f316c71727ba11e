import { pageQuerySchema, pageSchema, type Page, type PageQuery } from '../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import { settingChangeSchema, type SettingChange } from '../../core/settings/contracts.js';
import { listChanges, showChange } from '../../store/settings/history.js';
import { isAdmin } from '../kernel/access/roles.js';
import type { Caller } from '../kernel/base/backend.js';
import { readPage } from '../kernel/base/lookups.js';
import { route } from '../kernel/http/route.js';
import { requireAgent } from '../kernel/jobs/agents.js';

export interface SettingClient {
  /** This user's changes to an agent's declared settings, newest first. An admin also sees those for everyone. */
  listSettingChanges(agent: string, query?: PageQuery): Promise<Page<SettingChange>>;
}

export async function listSettingChanges(
  caller: Caller,
  id: string,
  query: PageQuery = {},
): Promise<Page<SettingChange>> {
  const range = parseOrThrow(pageQuerySchema, query);
  await requireAgent(caller, id);
  const filter = { agent: id, userId: caller.user.id, withEveryone: isAdmin(caller) };
  return readPage(range, (page) => listChanges(caller.backend.db, filter, page), showChange);
}

export const SETTING_ROUTES = [
  route.get('/api/agents/:id/setting-changes', {
    summary: "List your changes to an agent's declared settings, newest first. An admin also sees those for everyone.",
    query: pageQuerySchema,
    response: pageSchema(settingChangeSchema),
    handle: (caller, { params, query }) => listSettingChanges(caller, params.id, query),
  }),
];
