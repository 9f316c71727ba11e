import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { foreignId } from '../../../core/kernel/base/ids.js';
import { pageQuerySchema, toPage, type Page, type PageQuery } from '../../../core/kernel/base/pages.js';
import type { StandingRule } from '../../../core/kernel/access/standing-rules.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import {
  deleteStandingRule,
  listStandingRules,
  showStandingRule,
} from '../../../store/kernel/access/standing-rules.js';
import type { Caller } from '../base/backend.js';

export async function listRules({ backend, user }: Caller, query: PageQuery = {}): Promise<Page<StandingRule>> {
  const { cursor, limit } = parseOrThrow(pageQuerySchema, query);
  return toPage(await listStandingRules(backend.db, user.id, { cursor, limit: limit + 1 }), limit, showStandingRule);
}

export async function revokeRule({ backend, user }: Caller, id: string): Promise<{ revoked: true }> {
  if (foreignId.safeParse(id).success && (await deleteStandingRule(backend.db, user.id, id))) return { revoked: true };
  const message = `you have no standing rule ${shorten(String(id), 100)}. \`longwatch rules\` lists yours.`;
  throw new LongwatchError('unknown_rule', message);
}
