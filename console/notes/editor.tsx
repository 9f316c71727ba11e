import { useEffect, useRef, useState } from 'react';
import type { Note, NoteInfo, NoteScope } from '../../core/notes/notes.js';
import { useAction } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { Confirm, ConfirmButton } from '../ui/dialogs.js';
import { Button, ExactField, Form, TextAreaField } from '../ui/controls.js';
import { Failure, Notice } from '../ui/states.js';
import { Block, Diff } from '../ui/text.js';
import { changesBetween } from './changes.js';
import { isChanged, type Draft } from './drafts.js';
import { Author } from './versions.js';

interface EditorProps {
  scope: NoteScope;
  draft: Draft;
  onChange: (draft: Draft) => void;
  /** With the note, if it was saved. */
  onEnd: (saved?: NoteInfo) => void;
}

const hasCode = (error: unknown, code: string) => error instanceof ApiError && error.code === code;

export function Editor({ scope, draft, onChange, onEnd }: EditorProps) {
  const { path, text, base } = draft;
  const isNew = base.version === 0;
  // The server's version after a save conflict, or null if the note was deleted.
  const [theirs, setTheirs] = useState<Note | null>();
  const expectedVersion = theirs === undefined ? base.version : (theirs?.version ?? 0);
  const save = useAction(
    async () => {
      try {
        return await api.put('/notes/content', { body: { scope, path, text, expectedVersion } });
      } catch (error) {
        if (!hasCode(error, 'version_conflict')) throw error;
        const now = await api.get('/notes/content', { query: { scope, path } }).catch((cause: unknown) => {
          if (hasCode(cause, 'unknown_note')) return null;
          throw cause;
        });
        // An earlier save may have succeeded although its response was lost.
        if (now?.text === text) return now;
        setTheirs(now);
        return undefined;
      }
    },
    (saved) => saved && onEnd(saved),
  );

  // The failure was about what the fields held before.
  const forgetFailure = () => save.isError && save.reset();

  const [isAsking, setIsAsking] = useState(false);
  const submit = () => (scope === 'shared' ? setIsAsking(true) : save.mutate());
  const conflict = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (theirs !== undefined) conflict.current?.scrollIntoView({ block: 'nearest' });
  }, [theirs]);

  return (
    <div className="card stack">
      <Form id="notes-editor" onSubmit={() => theirs === undefined && submit()}>
        {isNew && (
          <ExactField
            label="Path"
            hint="The note's name. A slash puts it in a folder."
            placeholder="projects/plan.md"
            required
            autoFocus={!path}
            value={path}
            onChange={(value) => {
              setTheirs(undefined);
              forgetFailure();
              onChange({ ...draft, path: value });
            }}
          />
        )}
        <TextAreaField
          label="Text"
          hint="It is shown as Markdown. To link to another note, write its name like this: [[plan]]"
          className="notes-editor"
          autoFocus={path !== ''}
          readOnly={save.isPending}
          value={text}
          onChange={(value) => {
            forgetFailure();
            onChange({ ...draft, text: value });
          }}
        />
      </Form>
      <Failure error={save.error} />
      <div className="row">
        <Button type="submit" form="notes-editor" look="primary" disabled={save.isPending || theirs !== undefined}>
          Save
        </Button>
        {isChanged(draft) ? (
          <ConfirmButton verb="Discard" question="Discard what you typed?" act={async () => onEnd()}>
            It has not been saved.
          </ConfirmButton>
        ) : (
          <Button onClick={() => onEnd()}>Cancel</Button>
        )}
      </div>
      {theirs !== undefined && (
        <div ref={conflict} className="stack">
          <Conflict base={base} theirs={theirs} />
          <div>
            <Button disabled={save.isPending} onClick={submit}>
              {theirs ? `Save mine over version ${theirs.version}` : 'Save it anew'}
            </Button>
          </div>
        </div>
      )}
      {isAsking && (
        <Confirm
          title="Save it for everyone?"
          label="Save"
          onSubmit={() => {
            setIsAsking(false);
            save.mutate();
          }}
          onClose={() => setIsAsking(false)}
        >
          <p>Everyone can read a shared note, and their agents go by it.</p>
        </Confirm>
      )}
    </div>
  );
}

function Conflict({ base, theirs }: { base: Draft['base']; theirs: Note | null }) {
  if (!theirs)
    return (
      <Notice tone="warn" role="alert" title="Not saved.">
        The note was deleted while you were editing. Your text is still above.
      </Notice>
    );
  const changes = base.version > 0 && changesBetween(base.text, theirs.text);
  return (
    <>
      <Notice tone="warn" role="alert" title="Not saved.">
        {base.version === 0 ? (
          'There is a note at that path already, with the text below. Choose another path, or replace it.'
        ) : (
          <>
            While you were editing, version {theirs.version} was written by <Author author={theirs.author} />. Your text
            is still above: take into it what you want to keep of theirs.
          </>
        )}
      </Notice>
      {changes ? <Diff>{changes}</Diff> : <Block>{theirs.text}</Block>}
    </>
  );
}
