// A note's text, formatted or as its source.
import { useEffect, useMemo } from 'react';
import { useQueryString } from '../ui/links.js';
import type { Finding } from '../../core/notes/findings.js';
import { MAX_LINKS } from '../../core/notes/markdown.js';
import type { Note } from '../../core/notes/notes.js';
import { useApi } from '../api/hooks.js';
import { Button } from '../ui/controls.js';
import { Tabs } from '../ui/layout.js';
import { counted } from '../ui/numbers.js';
import { Notice } from '../ui/states.js';
import { Formatted } from './formatted.js';
import { Lines } from './lines.js';
import { noteHref } from './links.js';
import { reveal, TargetsContext } from './note-link.js';
import { Properties } from './properties.js';
import { treeOf, type NoteTree, type TreeProblem } from './tree.js';

/** A link changes when another note does, as when a dead link's note is written. */
const LINKS_MS = 15_000;

const PROBLEMS: Record<TreeProblem, string> = {
  too_deep: 'This note is nested too deeply to format, so its source is shown.',
  too_large: 'This note has too many parts to format, so its source is shown.',
};

interface ContentProps {
  note: Note;
  /** The version that the address names, if it names one. */
  version: number | undefined;
  mayChange: boolean;
}

export function Content({ findings, ...props }: ContentProps & { findings: Finding[] }) {
  const { note, version } = props;
  const isSource = useQueryString().get('view') === 'source';
  const tree = useMemo(() => treeOf(note.text), [note.text]);
  if (!note.text.trim()) return <p className="card muted">It is empty.</p>;

  const source = <Lines note={note} findings={findings} />;
  if (typeof tree === 'string')
    return (
      <div className="stack">
        <Notice tone="neutral">{PROBLEMS[tree]}</Notice>
        {source}
      </div>
    );
  const hrefOf = (isSource: boolean) => noteHref(note, { version, isSource });
  const tabs = [
    { href: hrefOf(false), label: 'Formatted' },
    { href: hrefOf(true), label: 'Source' },
  ];
  return (
    <div className="stack">
      <Tabs label="View" current={hrefOf(isSource)} tabs={tabs} />
      {isSource ? source : <Linked tree={tree} {...props} />}
    </div>
  );
}

function Linked({ tree, note, version, mayChange }: ContentProps & { tree: NoteTree }) {
  const { scope, path } = note;
  const links = useApi('/notes/links', { query: { scope, path, version: note.version }, every: LINKS_MS });
  const items = links.data?.items;
  const targets = useMemo(
    () => ({ scope, path, version, mayCreate: mayChange, byKey: new Map(items?.map((link) => [link.key, link])) }),
    [scope, path, version, mayChange, items],
  );
  const anchor = useQueryString().get('at');
  useEffect(() => {
    if (anchor) reveal(anchor);
  }, [anchor]);

  return (
    <TargetsContext value={targets}>
      {links.error && !items && (
        <Notice tone="warn" role="alert" title="Its links to other notes could not be looked up.">
          <Button onClick={() => void links.refetch()}>Try again</Button>
        </Notice>
      )}
      {items?.length === MAX_LINKS && (
        <Notice tone="neutral">Only the first {counted(MAX_LINKS, 'link')} can be followed.</Notice>
      )}
      <section className="card stack" aria-label="Text" aria-busy={links.isPending}>
        {tree.properties && <Properties source={tree.properties} env={tree.env} />}
        <Formatted tree={tree} />
      </section>
    </TargetsContext>
  );
}
