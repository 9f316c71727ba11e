import { Route, Switch } from 'wouter';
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
  return (
    <Switch>
      <Route path="/events/webhooks">
        <Page title="Events" narrow>
          <Tabs label="Events" current="/events/webhooks" tabs={TABS} />
          <Webhooks />
        </Page>
      </Route>
      <Route path="/events/:id">{({ id }) => <EventPage key={id} id={id} />}</Route>
      <Route>
        <Page title="Events" narrow>
          <Tabs label="Events" current="/events" tabs={TABS} />
          <EventList />
        </Page>
      </Route>
    </Switch>
  );
}
