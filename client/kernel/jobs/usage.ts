import { usageQuerySchema, type Page, type UsageQuery } from '../../../core/kernel/base/pages.js';
import type { Usage } from '../../../core/kernel/jobs/usage.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import * as store from '../../../store/kernel/jobs/usage.js';
import { whoseCounters } from '../access/roles.js';
import type { Caller } from '../base/backend.js';
import { readPage, withoutSeq } from '../base/lookups.js';

/** An admin gets every user's counters. Other users get their own. */
export async function listUsage(caller: Caller, query: UsageQuery = {}): Promise<Page<Usage>> {
  const filter = parseOrThrow(usageQuerySchema, query);
  const user = whoseCounters(caller, filter.user);
  return readPage({ ...filter, user }, (page) => store.listUsage(caller.backend.db, page), withoutSeq);
}
