import { pageQuerySchema, type Page, type PageQuery } from '../../../core/kernel/base/pages.js';
import type { StandingRule } from '../../../core/kernel/access/standing-rules.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import * as store from '../../../store/kernel/access/standing-rules.js';
import type { Caller } from '../base/backend.js';
import { isId, readPage, unknownId } from '../base/lookups.js';

export async function listRules({ backend, user }: Caller, query: PageQuery = {}): Promise<Page<StandingRule>> {
  const range = parseOrThrow(pageQuerySchema, query);
  return readPage(range, (page) => store.listStandingRules(backend.db, user.id, page), store.showStandingRule);
}

export async function revokeRule({ backend, user }: Caller, id: string): Promise<{ revoked: true }> {
  if (isId(id) && (await store.deleteStandingRule(backend.db, user.id, id))) return { revoked: true };
  throw unknownId('rule', id, 'standing rule');
}
