import { CircleCheck } from 'lucide-react';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { Page, Section } from '../ui/layout.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { Approvals } from './approvals.js';
import { ApprovalCard } from './card.js';
import { InputGuard } from './input-guard.js';
import { Notifications } from '../notifications/list.js';
import { usePending } from './pending.js';

const KEYS = (
  <p className="keys muted small">
    <span>
      <kbd>J</kbd> <kbd>K</kbd> move
    </span>
    <span>
      <kbd>A</kbd> <kbd>Enter</kbd> approve
    </span>
    <span>
      <kbd>E</kbd> edit
    </span>
    <span>
      <kbd>D</kbd> deny
    </span>
  </p>
);

export function InboxPage() {
  const pending = usePending();
  return (
    <Page title="Inbox" narrow>
      <InputGuard canMove />
      <Section title="Waiting for you" actions={pending.data?.items[0] && KEYS}>
        <Loaded read={pending}>
          {({ items, next }) => (
            <>
              <div className="stack hide-empty">
                <Approvals pending={items} />
              </div>
              {next && <Notice tone="info">More are waiting than these. They appear as you answer.</Notice>}
              {items.length === 0 && (
                <Empty icon={CircleCheck} title="Nothing is waiting for you">
                  When an agent needs an approval or an answer, it appears here.
                </Empty>
              )}
            </>
          )}
        </Loaded>
      </Section>
      <Notifications />
    </Page>
  );
}

/** Where a notification's link leads. */
export function ApprovalPage({ id }: { id: string }) {
  const approval = useApi('/approvals/:id', { params: { id }, every: LIVE_MS });
  return (
    <Page title="Approval" back={{ href: '/', label: 'Inbox' }} narrow>
      <InputGuard canMove />
      <h2 className="unseen-label">The request</h2>
      <Loaded read={approval}>{(found) => <ApprovalCard approval={found} />}</Loaded>
    </Page>
  );
}
