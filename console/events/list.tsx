import { Radio } from 'lucide-react';
import { Link, useSearchParams } from 'wouter';
import type { InboxEvent } from '../../core/events/events.js';
import { LIVE_MS, usePages } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Select } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Empty, labelOf, LoadedList, More } from '../ui/states.js';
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
      className="filter"
      aria-label="Status"
      blank="Any status"
      options={STATUSES.map((each) => [each, labelOf(each)] as const)}
      value={status ?? ''}
      onChange={(value) => setSearch(value ? { status: value } : {}, { replace: true })}
    />
  );
  const empty = status ? (
    <Empty icon={Radio} title={`No event is ${labelOf(status).toLowerCase()}`} />
  ) : (
    <Empty icon={Radio} title="No events yet">
      An event is something from outside for your agents to look at. <Link href="/events/webhooks">Add a webhook</Link>,
      or send some with <code>longwatch events add</code>.
    </Empty>
  );
  return (
    <Section title="Newest first" actions={filter}>
      <LoadedList read={pages} empty={empty}>
        {(event) => <Row key={event.id} event={event} />}
      </LoadedList>
      <More pages={pages} />
    </Section>
  );
}

function Row({ event: { id, source, type, excerpt, receivedAt, agents } }: { event: InboxEvent }) {
  const summary = summaryOf(excerpt);
  return (
    <li className="stack tight">
      <div className="split">
        <p>
          <Link href={path`/events/${id}`} className="row-link">
            <Text>{type}</Text>
          </Link>{' '}
          <span className="muted small">
            from <Text>{source}</Text>
          </span>
        </p>
        <Time className="muted small" at={receivedAt} />
      </div>
      {summary && (
        <Text as="p" className="two-lines">
          {summary}
        </Text>
      )}
      <AgentStatuses agents={agents} isBrief />
    </li>
  );
}
