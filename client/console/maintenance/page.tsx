import { Page } from '../ui/layout.js';

export default function MaintenancePages() {
  return <Page title="Maintenance">{null}</Page>;
}
