import { FileQuestion } from 'lucide-react';
import { Link, useLocation } from 'wouter';
import type { Note, NoteInfo, NoteScope } from '../../core/notes/notes.js';
import { useApi, usePages } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { ConfirmButton } from '../ui/dialogs.js';
import { Button } from '../ui/controls.js';
import { Page, Section } from '../ui/layout.js';
import { counted } from '../ui/numbers.js';
import { Badge, Empty, Loaded, More, Notice } from '../ui/states.js';
import { Time } from '../ui/time.js';
import { UntrustedNotice } from '../ui/untrusted.js';
import { listHref, newNoteHref, noteHref } from './links.js';
import { Content } from './content.js';
import { useDraft } from './drafts.js';
import { Editor } from './editor.js';
import { FindingList } from './finding.js';
import { useFindings, useLint } from './lint.js';
import { Author, Versions } from './versions.js';

const backTo = (scope: NoteScope) => ({ href: listHref(scope), label: scope === 'shared' ? 'Shared notes' : 'Notes' });

/** `path` is what the field starts with, as when a dead link is followed. */
export function NewNotePage({ scope, path }: { scope: NoteScope; path: string | undefined }) {
  const [, go] = useLocation();
  const [draft = { path: path ?? '', text: '', base: { version: 0, text: '' } }, keep] = useDraft('new', scope, path);
  const end = (saved?: NoteInfo) => {
    keep(undefined);
    go(saved ? noteHref(saved) : listHref(scope), { replace: true });
  };
  return (
    <Page title={scope === 'shared' ? 'New shared note' : 'New note'} back={backTo(scope)} narrow>
      <Editor scope={scope} draft={draft} onChange={keep} onEnd={end} />
    </Page>
  );
}

interface NoteProps {
  scope: NoteScope;
  path: string;
  /** Defaults to the latest version that is not a deletion. */
  version: number | undefined;
  mayChange: boolean;
}

export function NotePage({ scope, path, version, mayChange }: NoteProps) {
  const [draft, keep] = useDraft('edit', scope, path);
  const history = usePages('/notes/history', { query: { scope, path, limit: 10 } });
  const latest = history.data?.[0];
  const shown = version ?? history.data?.find(({ deleted }) => !deleted)?.version;
  const content = useApi('/notes/content', {
    query: { scope, path, version: shown },
    enabled: shown !== undefined,
    every: false,
  });
  const note = content.data;
  const isCurrent = shown === latest?.version;
  const lint = useLint(scope);
  const hasFindings = isCurrent && Boolean(lint.data?.findings);
  const findings = useFindings(scope, { path, enabled: hasFindings });
  const own = (hasFindings && findings.data) || [];
  const isMissing = history.error instanceof ApiError && history.error.code === 'unknown_note';

  const actions =
    mayChange &&
    !draft &&
    note &&
    latest &&
    (isCurrent ? (
      <Change note={note} onEdit={() => keep({ ...note, base: note })} />
    ) : (
      <Restore {...{ note, latest }} />
    ));
  const about = note && (
    <>
      Version {note.version}, written by <Author author={note.author} /> <Time at={note.writtenAt} />.
      {!mayChange && ' Only admins change shared notes.'}
    </>
  );
  return (
    <Page
      title={latest?.path ?? path}
      badge={scope === 'shared' && <Badge>Shared</Badge>}
      about={!draft && about}
      actions={actions}
      back={backTo(scope)}
      narrow
    >
      {own.length > 0 && !isMissing && (
        <Section title={findings.hasNextPage ? 'Findings' : counted(own.length, 'finding')} card>
          <FindingList scope={scope} findings={own} />
          <More pages={findings} />
        </Section>
      )}
      {(lint.error ?? findings.error) && !history.error && (
        <Notice tone="warn">The findings for this note could not be loaded.</Notice>
      )}
      <UntrustedNotice title="This note may hold untrusted content." sources={note?.untrusted ?? []}>
        A job that reads it counts as having read that content, until none of its wording is left or the note is
        deleted.
      </UntrustedNotice>
      {/* Outside `Loaded`, so that nothing that happens to the note takes away what is being typed. */}
      {draft ? (
        <Editor scope={scope} draft={draft} onChange={keep} onEnd={() => keep(undefined)} />
      ) : isMissing ? (
        <Empty icon={FileQuestion} title="There is no such note">
          {mayChange && <Link href={newNoteHref(scope, path)}>Create it</Link>}
        </Empty>
      ) : (
        <Loaded read={history}>
          {(versions) => (
            <>
              {latest && !isCurrent && <NotCurrent latest={latest} hasText={shown !== undefined} />}
              {shown !== undefined && (
                <Loaded read={content}>
                  {(found) => <Content note={found} version={version} findings={own} mayChange={mayChange} />}
                </Loaded>
              )}
              <Section title="Versions">
                <Versions versions={versions} shown={shown} />
                <More pages={history} />
              </Section>
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}

function NotCurrent({ latest, hasText }: { latest: NoteInfo; hasText: boolean }) {
  if (!latest.deleted)
    return (
      <Notice tone="info" title="This is an earlier version.">
        <Link href={noteHref(latest)}>See the latest</Link>
      </Notice>
    );
  return (
    <Notice tone="warn" role="status" title="This note is deleted.">
      {hasText ? 'Below is what it said.' : 'Its history was erased, so it cannot be restored.'}
    </Notice>
  );
}

function Change({ note: { scope, path, version }, onEdit }: { note: Note; onEdit: () => void }) {
  return (
    <>
      <Button onClick={onEdit}>Edit</Button>
      <ConfirmButton
        verb="Delete"
        look="danger"
        question="Delete this note?"
        act={() => api.delete('/notes/content', { query: { scope, path, expectedVersion: version } })}
      >
        {scope === 'shared' ? "Nobody's agents will find it any more." : 'Your agents will no longer find it.'} It can
        be restored from the deleted notes.
      </ConfirmButton>
    </>
  );
}

function Restore({ note: { scope, path, version }, latest }: { note: Note; latest: NoteInfo }) {
  const [, go] = useLocation();
  async function restore() {
    const expectedVersion = latest.deleted ? 0 : latest.version;
    go(noteHref(await api.post('/notes/restore', { body: { scope, path, version, expectedVersion } })));
  }
  return (
    <ConfirmButton verb="Restore" question={`Restore version ${version}?`} isMild act={restore}>
      Its text becomes the latest version{scope === 'shared' && ', for everyone'}. The other versions are kept.
    </ConfirmButton>
  );
}
