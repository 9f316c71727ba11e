import { useRoute } from 'wouter';
import { Page, Tabs } from '../ui/layout.js';
import { EventPage } from './event.js';
import { EventList } from './list.js';
import { Webhooks } from './webhooks.js';
import './events.css';

const TABS = [
  { href: '/events', label: 'Received' },
  { href: '/events/webhooks', label: 'Webhooks' },
];

export default function EventsPages() {
  const [isWebhooks] = useRoute('/events/webhooks');
  const id = useRoute('/events/:id')[1]?.id;
  if (id && !isWebhooks) return <EventPage key={id} id={id} />;
  return (
    <Page title="Events" narrow>
      <Tabs label="Events" current={isWebhooks ? '/events/webhooks' : '/events'} tabs={TABS} />
      {isWebhooks ? <Webhooks /> : <EventList />}
    </Page>
  );
}
