import { Bell } from 'lucide-react';
import { Link } from 'wouter';
import type { Delivery, Notification } from '../../core/notifications/notifications.js';
import { withoutErrorCode } from '../../core/notifications/causes.js';
import { LIVE_MS, useAction, usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { path } from '../ui/links.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Badge, Empty, Failure, LoadedList, More } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { typeName } from './channel-forms.js';

const isUnread = ({ readAt, resolution }: Notification) => readAt === null && !resolution;

export function Notifications() {
  // A request for approval is shown above while it waits, and in the history afterwards.
  const pages = usePages('/notifications', { query: { exceptKind: 'approval', limit: 20 }, every: LIVE_MS });
  const read = useAction((id?: string) =>
    id ? api.post('/notifications/:id/read', { params: { id } }) : api.post('/notifications/read'),
  );
  const readAll = pages.data?.some(isUnread) && (
    <Button look="quiet" onClick={() => read.mutate(undefined)}>
      Mark all as read
    </Button>
  );
  const empty = (
    <Empty icon={Bell} title="No notifications">
      What your agents have to tell you appears here. <Link href="/settings/channels">Add a channel</Link> to get it on
      your phone too.
    </Empty>
  );
  return (
    <Section title="Notifications" actions={readAll}>
      <Failure error={pages.data?.some(isUnread) ? read.error : null} />
      <LoadedList read={pages} empty={empty}>
        {(each) => <Row key={each.id} notification={each} onRead={() => read.mutate(each.id)} />}
      </LoadedList>
      <More pages={pages} />
    </Section>
  );
}

function Row({ notification, onRead }: { notification: Notification; onRead: () => void }) {
  const { title, resolution, createdAt } = notification;
  return (
    <li className={isUnread(notification) ? 'stack tight unread' : 'stack tight'}>
      <div className="row apart">
        <strong className={resolution ? 'muted' : undefined}>
          {isUnread(notification) && <span className="unseen-label">Unread: </span>}
          <Text>{title}</Text>
        </strong>
        <Time className="muted small" at={createdAt} />
      </div>
      <Body notification={notification} />
      <div className="row apart small">
        <span className="muted">
          <Origin notification={notification} />
        </span>
        {isUnread(notification) && (
          <Button look="quiet" onClick={onRead}>
            Mark as read
          </Button>
        )}
      </div>
    </li>
  );
}

const TEST_RESULTS: Record<Delivery['status'], string> = {
  pending: 'is waiting to be sent',
  delivered: 'was delivered',
  failed: 'was not delivered',
  cancelled: 'was cancelled',
};

function Body({ notification: { kind, body, resolution, deliveries } }: { notification: Notification }) {
  if (resolution)
    return (
      <>
        <p>
          <Badge tone="good">Resolved</Badge> {resolution}
        </p>
        <details className="muted small">
          <summary>What it said</summary>
          <Message>{withoutErrorCode(body)}</Message>
        </details>
      </>
    );
  // A test's own text says that the channel works, which is true only where it arrived.
  if (kind === 'test')
    return deliveries.map(({ channel, type, status }) => (
      <p key={channel}>
        The test of your {typeName(type)} channel {TEST_RESULTS[status]}.
      </p>
    ));
  return body && <p>{kind === 'system' ? <Message>{withoutErrorCode(body)}</Message> : <Text>{body}</Text>}</p>;
}

/** An approver may open the approval, but not another user's job. */
function Origin({ notification: { agent, jobId, approval, orientation } }: { notification: Notification }) {
  if (orientation && agent)
    return <Link href={path`/maintenance/orientation?agent=${agent}`}>See the orientation of {agent}</Link>;
  if (approval) return <Link href={path`/approvals/${approval.id}`}>See the approval</Link>;
  return jobId ? <Link href={path`/jobs/${jobId}`}>See the job of {agent}</Link> : agent;
}
