import { Link, Redirect, useLocation } from 'wouter';
import { useMe } from '../api/session.js';
import { Page, Tabs } from '../ui/layout.js';
import { Badge } from '../ui/states.js';
import { listHref, useQueryString } from './links.js';
import { Findings } from './findings.js';
import { useLints } from './lint.js';
import { NoteList } from './list.js';
import { NewNotePage, NotePage } from './note.js';
import './notes.css';

export default function NotesPages() {
  const [location] = useLocation();
  const query = useQueryString();
  const { isAdmin } = useMe();
  const lints = useLints().data;
  const scope = location.startsWith('/notes/shared') ? 'shared' : 'private';
  const home = listHref(scope);
  const mayChange = scope === 'private' || isAdmin;
  const path = query.get('path');

  if (location === `${home}/note` && path) {
    const version = Number(query.get('version')) || undefined;
    return <NotePage key={scope + path} {...{ scope, path, version, mayChange }} lint={lints?.[scope]} />;
  }
  if (location === `${home}/new` && mayChange) return <NewNotePage key={scope} scope={scope} />;
  if (location !== home && location !== '/notes/findings') return <Redirect to={home} replace />;

  const open = (lints?.private?.findings.length ?? 0) + (lints?.shared?.findings.length ?? 0);
  const tabs = [
    { href: '/notes', label: 'Yours' },
    { href: '/notes/shared', label: 'Shared' },
    { href: '/notes/findings', label: <>Findings {open > 0 && <Badge tone="warn">{open.toLocaleString()}</Badge>}</> },
  ];
  const add = mayChange && (
    <Link href={`${home}/new`} className="button primary">
      {scope === 'shared' ? 'New shared note' : 'New note'}
    </Link>
  );
  return (
    <Page title="Notes" actions={add} narrow>
      <Tabs label="Notes" current={location} tabs={tabs} />
      {location === home ? <NoteList key={scope} scope={scope} lint={lints?.[scope]} /> : <Findings />}
    </Page>
  );
}
