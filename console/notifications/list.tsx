import { Bell } from 'lucide-react';
import { Link } from 'wouter';
import type { Notification } from '../../core/notifications/notifications.js';
import { LIVE_MS, useAction, usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { path } from '../ui/links.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Empty, Failure, Loaded, More, Status } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

/** A notification about an approval is never unread: while pending, the approval itself is shown above. */
const isUnread = ({ readAt, approval }: Notification) => readAt === null && !approval;

export function Notifications() {
  const pages = usePages('/notifications', { query: { limit: 20 }, every: LIVE_MS });
  const read = useAction((id?: string) =>
    id ? api.post('/notifications/:id/read', { params: { id } }) : api.post('/notifications/read'),
  );
  const readAll = pages.data?.some(isUnread) && (
    <Button look="quiet" onClick={() => read.mutate(undefined)}>
      Mark all as read
    </Button>
  );
  return (
    <Section title="Notifications" actions={readAll}>
      <Failure error={read.error} />
      <Loaded read={pages}>
        {(all) => {
          const shown = all.filter(({ approval }) => approval?.status !== 'pending');
          if (shown.length === 0 && !pages.hasNextPage)
            return (
              <Empty icon={Bell} title="No notifications">
                What your agents have to tell you appears here. <Link href="/settings/channels">Add a channel</Link> to
                get it on your phone too.
              </Empty>
            );
          return (
            shown.length > 0 && (
              <ul className="card list">
                {shown.map((each) => (
                  <Row key={each.id} notification={each} onRead={() => read.mutate(each.id)} />
                ))}
              </ul>
            )
          );
        }}
      </Loaded>
      <More pages={pages} />
    </Section>
  );
}

function Row({ notification, onRead }: { notification: Notification; onRead: () => void }) {
  const { kind, title, body, agent, jobId, approval, createdAt } = notification;
  const when = <Time className="muted small" at={createdAt} />;
  if (approval)
    return (
      <li className="row apart">
        <Link href={path`/approvals/${approval.id}`} className="row-link regular">
          <Text>{title}</Text>
        </Link>
        <span className="row">
          <Status>{approval.status}</Status>
          {when}
        </span>
      </li>
    );
  return (
    <li className={isUnread(notification) ? 'stack tight unread' : 'stack tight'}>
      <div className="row apart">
        <strong>
          {isUnread(notification) && <span className="unseen-label">Unread: </span>}
          <Text>{title}</Text>
        </strong>
        {when}
      </div>
      {body && <p>{kind === 'system' ? <Message>{body}</Message> : <Text>{body}</Text>}</p>}
      <div className="row apart small">
        <span className="muted">{jobId ? <Link href={path`/jobs/${jobId}`}>See the job of {agent}</Link> : agent}</span>
        {isUnread(notification) && (
          <Button look="quiet" onClick={onRead}>
            Mark as read
          </Button>
        )}
      </div>
    </li>
  );
}
