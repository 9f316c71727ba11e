import { useState } from 'react';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { useApi } from '../api/hooks.js';
import { ApprovalCard } from './card.js';

/**
 * Every approval that has been pending since this was first shown, oldest first. New ones come last and answered ones stay,
 * so that no other approval's button ever slides under a finger.
 */
export function Approvals({ pending }: { pending: Approval[] }) {
  const [seen, setSeen] = useState<Approval[]>([]);
  const added = pending.filter(({ id }) => !seen.some((each) => each.id === id)).toReversed();
  if (added.length > 0) setSeen([...seen, ...added]);
  return [...seen, ...added].map((earlier) => {
    const now = pending.find(({ id }) => id === earlier.id);
    return <TrackedApproval key={earlier.id} approval={now ?? earlier} isPending={now !== undefined} />;
  });
}

/** Once an approval is no longer pending, it is fetched by id to show its outcome. */
function TrackedApproval({ approval, isPending }: { approval: Approval; isPending: boolean }) {
  const later = useApi('/approvals/:id', { params: { id: approval.id }, enabled: !isPending, every: false });
  return <ApprovalCard approval={(!isPending && later.data) || approval} />;
}
