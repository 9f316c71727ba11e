import type { Approval } from '../../../core/kernel/calls/approvals.js';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { foreignId } from '../../../core/kernel/base/ids.js';
import { approvalQuerySchema, toPage, type ApprovalQuery, type Page } from '../../../core/kernel/base/pages.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import * as store from '../../../store/kernel/calls/approvals.js';
import type { Caller } from '../base/backend.js';

export async function listApprovals({ backend, user }: Caller, query: ApprovalQuery = {}): Promise<Page<Approval>> {
  const filter = parseOrThrow(approvalQuerySchema, query);
  const rows = await store.listApprovals(backend.db, user, { ...filter, limit: filter.limit + 1 });
  return toPage(rows, filter.limit, (row) => store.showApproval(row, user));
}

export async function getApproval({ backend, user }: Caller, id: string): Promise<Approval> {
  const [approval] = foreignId.safeParse(id).success
    ? await store.listApprovals(backend.db, user, { id, limit: 1 })
    : [];
  if (approval) return store.showApproval(approval, user);
  throw new LongwatchError(
    'unknown_approval',
    `you have no approval ${shorten(String(id), 100)}. \`longwatch approvals\` lists yours.`,
  );
}
