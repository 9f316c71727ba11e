// The button and dialog that activate or roll back a release.
import { Undo2 } from 'lucide-react';
import { useState } from 'react';
import type { ReleaseInfo } from '../../core/releases/contracts.js';
import { Confirm } from '../ui/dialogs.js';
import { useAction, useApi } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { Button, TextField } from '../ui/controls.js';
import { Loaded, Notice } from '../ui/states.js';
import { Diff } from '../ui/text.js';
import { ActivationDetails } from './activations.js';
import { Changes } from './standing.js';

/** The diff from `from`, which defaults to the release that this one replaced. */
export function useDiff(agent: string, id: string, from?: string) {
  return useApi('/agents/:id/releases/:release/diff', { params: { id: agent, release: id }, query: { from } });
}

interface Switch {
  /** A snapshot of the release and its epoch, so that a refetch cannot change what the user confirms. */
  release: ReleaseInfo;
  to: string;
}

/** The active release can be rolled back, if it replaced another. Any other can be activated. */
function switchOf(release: ReleaseInfo): Switch | undefined {
  const to = release.isActive ? release.rollsBackTo : release.id;
  return to ? { release, to } : undefined;
}

export function SwitchButton({ release }: { release: ReleaseInfo }) {
  const [chosen, setChosen] = useState<Switch>();
  const offered = switchOf(release);
  return (
    <>
      {offered && (
        <Button icon={release.isActive ? Undo2 : undefined} onClick={() => setChosen(offered)}>
          {release.isActive ? 'Roll back' : 'Activate'}
        </Button>
      )}
      {chosen && <SwitchDialog {...chosen} onReview={setChosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

type DialogProps = Switch & { onReview: (next: Switch) => void; onClose: () => void };

function SwitchDialog({ release, to, onReview, onClose }: DialogProps) {
  const { agent, id, epoch, isActive, standing, activation } = release;
  const [note, setNote] = useState('');
  const diff = useDiff(agent, to, standing.activeRelease);
  const body = { epoch, note: note.trim() || undefined };
  const { mutate, reset, isPending, error } = useAction(
    () =>
      isActive
        ? api.post('/agents/:id/rollback', { params: { id: agent }, body })
        : api.post('/agents/:id/releases/:release/activate', { params: { id: agent, release: id }, body }),
    onClose,
  );
  const isConflict = error instanceof ApiError && error.code === 'epoch_conflict';
  const label = isActive ? 'Roll back' : 'Activate';
  function review(next: Switch) {
    reset();
    onReview(next);
  }
  return (
    <Confirm
      title={isActive ? `Roll back ${agent}?` : `Activate this release of ${agent}?`}
      label={isConflict ? undefined : label}
      isBusy={isPending || !diff.data}
      error={isConflict ? null : error}
      onSubmit={mutate}
      onClose={onClose}
    >
      <div className="stack maintenance-switch">
        {isConflict ? (
          <Conflict seen={release} onReview={review} />
        ) : (
          <>
            {!isActive && standing.removal?.isRollback && (
              <Notice tone="warn" title="This release was taken out before.">
                <Changes of={standing} />
              </Notice>
            )}
            <p>
              Everyone's new jobs get <code className="text">{to}</code>
              {!isActive && release.origin === 'maintenance' && ', without probation'}.{' '}
              {isActive &&
                activation?.cause === 'person' &&
                activation.previous !== to &&
                'That is the release which this one first replaced, and not the one that was active last. '}
              Jobs that have started keep the release that they have. Compared with the active release, this changes:
            </p>
            <Loaded read={diff}>{(found) => <Diff>{found.diff.trimEnd()}</Diff>}</Loaded>
          </>
        )}
        <TextField label="Reason (optional)" maxLength={2000} value={note} onChange={setNote} />
      </div>
    </Confirm>
  );
}

/** Shows the activation that came first, and offers to look at the same change again if it can still be made. */
function Conflict({ seen, onReview }: { seen: ReleaseInfo; onReview: (next: Switch) => void }) {
  const { agent, id } = seen;
  const latest = useApi('/agents/:id/activations', { params: { id: agent }, query: { limit: 1 } });
  const now = useApi('/agents/:id/releases/:release', { params: { id: agent, release: id } });
  const activation = latest.data?.items.find(({ epoch }) => epoch > seen.epoch);
  const release = now.data?.epoch === activation?.epoch ? now.data : undefined;
  const next = release?.isActive === seen.isActive && switchOf(release);
  return (
    <>
      <Notice tone="warn" role="alert" title="Nothing was changed.">
        The active release changed while you were looking. This is what happened last:
      </Notice>
      <Loaded read={{ ...latest, data: activation }}>
        {(found) => (
          <div className="stack tight">
            <ActivationDetails agent={agent} of={found} own={id} />
          </div>
        )}
      </Loaded>
      {activation && (
        <Loaded read={{ ...now, data: release }}>
          {({ isActive }) =>
            next ? (
              <div>
                <Button onClick={() => onReview(next)}>Review the change again</Button>
              </div>
            ) : (
              <p>
                {isActive
                  ? 'This release is active already.'
                  : 'This release is no longer active, so there is nothing to roll back.'}
              </p>
            )
          }
        </Loaded>
      )}
    </>
  );
}
