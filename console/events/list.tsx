import { Radio } from 'lucide-react';
import { Link, useSearchParams } from 'wouter';
import type { InboxEvent } from '../../core/events/events.js';
import { LIVE_MS, usePages } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Select } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Empty, labelOf, Loaded, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { summaryOf } from './summary.js';
import { AgentStatuses } from './agent-statuses.js';

const STATUSES = ['waiting', 'claimed', 'done', 'set_aside'] as const;

export function EventList() {
  const [search, setSearch] = useSearchParams();
  const status = STATUSES.find((each) => each === search.get('status'));
  const pages = usePages('/events', { query: { status, limit: 30 }, every: LIVE_MS });
  const filter = (
    <Select
      className="events-filter"
      aria-label="Status"
      blank="Any status"
      options={STATUSES.map((each) => [each, labelOf(each)] as const)}
      value={status ?? ''}
      onChange={(value) => setSearch(value ? { status: value } : {}, { replace: true })}
    />
  );
  return (
    <Section title="Newest first" actions={filter}>
      <Loaded read={pages}>
        {(events) =>
          events.length > 0 ? (
            <ul className="card list">
              {events.map((event) => (
                <Row key={event.id} event={event} />
              ))}
            </ul>
          ) : status ? (
            <Empty icon={Radio} title={`No event is ${labelOf(status).toLowerCase()}`} />
          ) : (
            <Empty icon={Radio} title="No events yet">
              An event is something from outside for your agents to look at.{' '}
              <Link href="/events/webhooks">Add a webhook</Link>, or send some with <code>longwatch events add</code>.
            </Empty>
          )
        }
      </Loaded>
      <More pages={pages} />
    </Section>
  );
}

function Row({ event: { id, source, type, excerpt, receivedAt, agents } }: { event: InboxEvent }) {
  const summary = summaryOf(excerpt);
  return (
    <li className="stack tight">
      <div className="events-head">
        <p>
          <Link href={path`/events/${id}`} className="row-link">
            <Text>{type}</Text>
          </Link>{' '}
          <span className="muted small">
            from <Text>{source}</Text>
          </span>
        </p>
        <span className="muted small">
          <Time at={receivedAt} />
        </span>
      </div>
      {summary && (
        <p className="events-gist">
          <Text>{summary}</Text>
        </p>
      )}
      <AgentStatuses agents={agents} isBrief />
    </li>
  );
}
