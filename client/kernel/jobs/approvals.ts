import type { Approval } from '../../../core/kernel/calls/approvals.js';
import { approvalQuerySchema, type ApprovalQuery, type Page } from '../../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import * as store from '../../../store/kernel/calls/approval-lists.js';
import type { Caller } from '../base/backend.js';
import { isId, readPage, unknownId } from '../base/lookups.js';

export async function listApprovals({ backend, user }: Caller, query: ApprovalQuery = {}): Promise<Page<Approval>> {
  const filter = parseOrThrow(approvalQuerySchema, query);
  const show = (row: store.ListedApproval) => store.showApproval(row, user);
  return readPage(filter, (page) => store.listApprovals(backend.db, user, page), show);
}

export async function getApproval({ backend, user }: Caller, id: string): Promise<Approval> {
  const [approval] = isId(id) ? await store.listApprovals(backend.db, user, { id, limit: 1 }) : [];
  if (approval) return store.showApproval(approval, user);
  throw unknownId('approval', id);
}
