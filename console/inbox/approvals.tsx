import type { Approval } from '../../core/kernel/calls/approvals.js';
import { useApi } from '../api/hooks.js';
import { ApprovalCard } from './card.js';
import { useStableList } from './pending.js';

/** Renders nothing until something has been pending. */
export function Approvals({ pending }: { pending: Approval[] }) {
  return useStableList(pending).map((each) => <TrackedApproval key={each.approval.id} {...each} />);
}

/** Once an approval is no longer pending, it is fetched by id to show its outcome. */
function TrackedApproval({ approval, isPending }: { approval: Approval; isPending: boolean }) {
  const later = useApi('/approvals/:id', { params: { id: approval.id }, enabled: !isPending, every: false });
  return <ApprovalCard approval={(!isPending && later.data) || approval} />;
}
