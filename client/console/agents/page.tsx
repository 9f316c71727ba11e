import { Page } from '../ui/layout.js';

export default function AgentsPages() {
  return <Page title="Agents">{null}</Page>;
}
