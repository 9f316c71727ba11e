// A link inside a note. The server says where it leads, by the rules of the lint.
import { Folder, Paperclip } from 'lucide-react';
import type { Env } from 'markdown-it';
import { createContext, Fragment, useContext, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { NoteLink as Target } from '../../core/notes/link-targets.js';
import { anchorKey, linkKey, wikiLink, type Link as Written } from '../../core/notes/markdown.js';
import type { NoteScope } from '../../core/notes/notes.js';
import { Address } from '../ui/address.js';
import { marked } from '../ui/text.js';
import { goToTop, newNoteHref, noteHref } from './links.js';

export interface Targets {
  scope: NoteScope;
  /** The note that is shown, and its version if the address names one. */
  path: string;
  version: number | undefined;
  mayCreate: boolean;
  byKey: Map<string, Target>;
}

export const TargetsContext = createContext<Targets | null>(null);

/** Scrolls to a heading or block of the note that is shown, and moves the focus there. */
export function reveal(anchor: string): void {
  const element = document.querySelector<HTMLElement>(`[data-anchors~="${CSS.escape(anchorKey(anchor))}"]`);
  if (!element) return goToTop();
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

export function WikiLink({ written, env }: { written: string; env: Env }) {
  const link = wikiLink(written, env);
  const label = link.label === link.target ? link.label.split('#').filter(Boolean).join(' › ') : link.label;
  return (
    <NoteLink link={link} isEmbed={link.isEmbed}>
      {marked(label || written)}
    </NoteLink>
  );
}

/** It is plain text until the server has answered. */
export function NoteLink({ link, isEmbed, children }: { link: Written; isEmbed?: boolean; children: ReactNode }) {
  const targets = useContext(TargetsContext);
  const target = targets?.byKey.get(linkKey(link));
  if (!targets || !target) return children;
  const { kind, paths, anchor, name } = target;
  const to = (path: string, label: ReactNode) => <ToNote {...{ targets, path, anchor }}>{label}</ToNote>;
  switch (kind) {
    case 'web':
      return <Address href={name ?? ''}>{children}</Address>;
    case 'attachment':
    case 'folder':
      return <NotANote kind={kind} name={name ?? ''} label={children} />;
    case 'dead_link':
      return <Dead targets={targets} path={name} label={children} />;
    case 'ambiguous_link':
      return (
        <>
          {children}
          <Remark>
            fits several notes:{' '}
            {paths.map((path, at) => (
              <Fragment key={path}>
                {at > 0 && ', '}
                {to(path, marked(path))}
              </Fragment>
            ))}
          </Remark>
        </>
      );
    default:
      return (
        <>
          {to(paths[0] ?? '', children)}
          {isEmbed && <Remark>embedded note</Remark>}
          {kind === 'dead_anchor' && <Remark>no such heading</Remark>}
        </>
      );
  }
}

function Remark({ children }: { children: ReactNode }) {
  return <span className="muted small regular"> ({children})</span>;
}

type ToNoteProps = { targets: Targets; path: string; anchor: string | null; children: ReactNode };

function ToNote({ targets: { scope, path: shown, version }, path, anchor, children }: ToNoteProps) {
  const isHere = path === shown;
  return (
    <Link
      href={noteHref({ scope, path }, { at: anchor, version: isHere ? version : undefined })}
      title={path}
      onClick={() => (isHere && anchor ? reveal(anchor) : goToTop())}
    >
      {children}
    </Link>
  );
}

function Dead({ targets, path, label }: { targets: Targets; path: string | null; label: ReactNode }) {
  return (
    <>
      <span className="notes-dead">{label}</span>
      <Remark>
        no such note
        {targets.mayCreate && path && (
          <>
            :{' '}
            <Link href={newNoteHref(targets.scope, path)} aria-label={`create it as ${path}`}>
              create it
            </Link>
          </>
        )}
      </Remark>
    </>
  );
}

function NotANote({ kind, name, label }: { kind: 'attachment' | 'folder'; name: string; label: ReactNode }) {
  const Icon = kind === 'folder' ? Folder : Paperclip;
  return (
    <>
      <Icon /> {label}
      <Remark>
        {kind}
        {label !== name && <> {marked(name)}</>}
        {kind === 'attachment' && ', not stored here'}
      </Remark>
    </>
  );
}
