import { Page } from '../ui/layout.js';

export default function NotesPages() {
  return <Page title="Notes">{null}</Page>;
}
