import { Page } from '../ui/layout.js';

export default function SettingsPages() {
  return <Page title="Settings">{null}</Page>;
}
