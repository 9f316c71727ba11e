// What a person is told when a change of orientation is refused, or would be.
import { ApiError } from '../api/client.js';
import { Choice } from '../ui/controls.js';
import { Loaded, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { nameOf, useRevision, type Revising } from './revisions.js';

const REFUSALS: Record<string, string | undefined> = {
  already_exists: 'This text has been adopted already.',
  unknown_orientation: 'This text was discarded meanwhile.',
  limit_reached: 'You have too many staged texts. Adopt or discard one of them first.',
  undeliverable: 'This agent no longer uses a model, so the text would not be sent to one.',
};

function isConflict(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 'orientation_conflict';
}

/** The error to show in a dialog, without the API's ids and commands. `Conflict` shows a conflict. */
export function plainRefusal(error: Error | null): Error | null {
  if (isConflict(error)) return null;
  const words = error instanceof ApiError && REFUSALS[error.code];
  return words ? new Error(words) : error;
}

interface ConflictProps {
  revising: Revising;
  error: Error | null;
  /** The label of the checkbox that overrules the newer orientation. */
  overrule?: string;
}

/** Shows what was adopted since the text was written. A tick holds only for the revision that was shown with it. */
export function Conflict({ revising, error, overrule = 'Replace the newer orientation' }: ConflictProps) {
  const { head, live, shown, base, expectedParent, accept } = revising;
  const now = head.data?.head;
  const [before, latest] = [useRevision(base), useRevision(now)];
  const isRefused = isConflict(error) && error.details?.expectedParent === expectedParent;
  const hasMoved = Boolean(now) && now !== base;
  if (!hasMoved && !isRefused) return null;
  const read = [head, latest, live].find((each) => each.error) ?? head;
  return (
    <>
      <Notice tone="warn" role="alert" title={isRefused ? 'Nothing was changed.' : 'The orientation has changed.'}>
        Another orientation was adopted in the meantime. To go on and undo that, tick the box below.
      </Notice>
      <Loaded read={{ ...read, data: hasMoved && shown ? latest.data : undefined }}>
        {({ id, adoption }) => (
          <>
            <Version label="Before" text={base ? before.data?.text : ''} />
            <Version label="Now" text={live.data?.text ?? ''} />
            {adoption && (
              <p className="muted small">
                Changed <Time at={adoption.adoptedAt} />
                {adoption.actor && <Text>{` by ${nameOf(adoption.actor)}`}</Text>}.
                {adoption.delivery === 'stored_only' && ' That change was only stored, so models are not sent it.'}
              </p>
            )}
            <Choice checked={expectedParent === id} onChange={({ target }) => accept(target.checked ? id : undefined)}>
              {overrule}
            </Choice>
          </>
        )}
      </Loaded>
    </>
  );
}

function Version({ label, text }: { label: string; text: string | undefined }) {
  if (text === undefined) return null;
  return (
    <div className="stack tight" role="group" aria-label={label}>
      <strong className="small">{label}</strong>
      {text.trim() ? (
        <Text as="p" className="block">
          {text}
        </Text>
      ) : (
        <p className="muted">No orientation.</p>
      )}
    </div>
  );
}
