import type { Approval } from '../../core/kernel/calls/approvals.js';
import { useApi } from '../api/hooks.js';
import { ApprovalCard } from './card.js';
import { useSteadyList } from './pending.js';

/** Renders nothing until something has been pending. */
export function Approvals({ pending }: { pending: Approval[] }) {
  return useSteadyList(pending).map((each) => <Followed key={each.approval.id} {...each} />);
}

/** Once it has left the list of pending ones, it is read by itself, to say what became of it. */
function Followed({ approval, isPending }: { approval: Approval; isPending: boolean }) {
  const later = useApi('/approvals/:id', { params: { id: approval.id }, enabled: !isPending, every: false });
  return <ApprovalCard approval={(!isPending && later.data) || approval} />;
}
