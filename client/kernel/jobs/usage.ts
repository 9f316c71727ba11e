import { toPage, usageQuerySchema, type Page, type UsageQuery } from '../../../core/kernel/base/pages.js';
import type { Usage } from '../../../core/kernel/jobs/usage.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import * as store from '../../../store/kernel/jobs/usage.js';
import type { Caller } from '../base/backend.js';
import { isAdmin, requireAdmin } from '../access/users.js';

/** An admin gets every user's counters. Other users get their own. */
export async function listUsage(caller: Caller, query: UsageQuery = {}): Promise<Page<Usage>> {
  const filter = parseOrThrow(usageQuerySchema, query);
  const user = filter.user ?? (isAdmin(caller) ? undefined : caller.user.id);
  if (user !== caller.user.id) requireAdmin(caller, "see others' counters");
  const rows = await store.listUsage(caller.backend.db, { ...filter, user, limit: filter.limit + 1 });
  return toPage(rows, filter.limit, ({ seq: _seq, ...usage }) => usage);
}
