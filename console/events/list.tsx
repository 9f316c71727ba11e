import { Radio } from 'lucide-react';
import { Link, useSearchParams } from 'wouter';
import type { InboxEvent } from '../../core/events/events.js';
import { shorten } from '../../core/kernel/base/text.js';
import { LIVE_MS, usePages } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Select } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Empty, labelOf, LoadedList, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { AgentStatuses } from './agent-statuses.js';

const STATUSES = ['waiting', 'claimed', 'done', 'set_aside'] as const;
/** Triage's decisions. Other agents have their own, which are offered once they appear in the list. */
const DECISIONS = ['notify', 'ignore'];

export function EventList() {
  const [search, setSearch] = useSearchParams();
  const status = STATUSES.find((each) => each === search.get('status'));
  const decision = search.get('decision') || undefined;
  const pages = usePages('/events', { query: { status, decision, limit: 30 }, every: LIVE_MS });
  const seen = pages.data?.flatMap(({ agents }) => agents.flatMap((each) => each.decision || [])) ?? [];
  const decisions = new Set([...DECISIONS, ...seen, ...(decision ? [decision] : [])]);
  // Only an event that is done has a decision, so choosing one filter clears the other.
  const filterBy = (name: string) => (value: string) => setSearch(value ? { [name]: value } : {}, { replace: true });
  const filters = (
    <>
      <Select
        className="filter"
        aria-label="Decision"
        blank="Any decision"
        options={[...decisions].map((each) => [each, shorten(labelOf(each), 24)] as const)}
        value={decision ?? ''}
        onChange={filterBy('decision')}
      />
      <Select
        className="filter"
        aria-label="Status"
        blank="Any status"
        options={STATUSES.map((each) => [each, labelOf(each)] as const)}
        value={status ?? ''}
        onChange={filterBy('status')}
      />
    </>
  );
  const empty = decision ? (
    <Empty icon={Radio} title="No event has this decision" />
  ) : status ? (
    <Empty icon={Radio} title={`No event is ${labelOf(status).toLowerCase()}`} />
  ) : (
    <Empty icon={Radio} title="No events yet">
      An event is something from outside for your agents to look at. <Link href="/events/webhooks">Add a webhook</Link>{' '}
      to receive some.
    </Empty>
  );
  return (
    <Section title="Newest first" actions={filters}>
      <LoadedList read={pages} empty={empty}>
        {(event) => <Row key={event.id} event={event} />}
      </LoadedList>
      <More pages={pages} />
    </Section>
  );
}

function Row({ event: { id, source, type, summary, receivedAt, agents } }: { event: InboxEvent }) {
  return (
    <li className="stack tight">
      <div className="split">
        <Link href={path`/events/${id}`} className="row-link">
          <Text as="p">{summary}</Text>
          <Text as="p" className="muted small regular">{`${type} from ${source}`}</Text>
        </Link>
        <Time className="muted small" at={receivedAt} />
      </div>
      <AgentStatuses agents={agents} isBrief />
    </li>
  );
}
