import { Page } from '../ui/layout.js';

export default function EventsPages() {
  return <Page title="Events">{null}</Page>;
}
