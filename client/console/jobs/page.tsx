import { Page } from '../ui/layout.js';

export default function JobsPages() {
  return <Page title="Jobs">{null}</Page>;
}
