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

/** The diff from `from`, which defaults to the release that this one replaced. */
export function useDiff(agent: string, id: string, from?: string) {
  return useApi('/agents/:id/releases/:release/diff', { params: { id: agent, release: id }, query: { from } });
}

interface Switch {
  /** A snapshot of the release and its epoch, so that a refetch cannot change what the user confirms. */
  release: ReleaseInfo;
  to: string;
}

/** Rolls the active release back, or activates any other. */
export function SwitchButton({ release }: { release: ReleaseInfo }) {
  const [chosen, setChosen] = useState<Switch>();
  const replaced = useDiff(release.agent, release.id).data?.from;
  const to = release.isActive ? replaced : release.id;
  return (
    <>
      {to && (
        <Button icon={release.isActive ? Undo2 : undefined} onClick={() => setChosen({ release, to })}>
          {release.isActive ? 'Roll back' : 'Activate'}
        </Button>
      )}
      {chosen && <SwitchDialog {...chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

function SwitchDialog({ release: { agent, id, epoch, isActive }, to, onClose }: Switch & { onClose: () => void }) {
  const [note, setNote] = useState('');
  const diff = useDiff(agent, to, isActive ? id : 'active');
  const body = { epoch, note: note.trim() || undefined };
  const { mutate, isPending, error } = useAction(
    () =>
      isActive
        ? api.post('/agents/:id/rollback', { params: { id: agent }, body })
        : api.post('/agents/:id/releases/:release/activate', { params: { id: agent, release: id }, body }),
    onClose,
  );
  const isConflict = error instanceof ApiError && error.code === 'epoch_conflict';
  const label = isActive ? 'Roll back' : 'Activate';
  return (
    <Confirm
      title={isActive ? `Roll back ${agent}?` : `Activate this release of ${agent}?`}
      label={isConflict ? undefined : label}
      isBusy={isPending || !diff.data || !diff.isFetchedAfterMount}
      error={isConflict ? null : error}
      onSubmit={mutate}
      onClose={onClose}
    >
      {isConflict ? (
        <Notice tone="warn" role="alert" title="Nothing was changed.">
          A release was activated while you were looking, by a person, a deploy, a repair or probation. Look at which is
          active now, then decide again.
        </Notice>
      ) : (
        <div className="stack maintenance-switch">
          <p>
            Everyone's new jobs get <code className="text">{to}</code>. Live jobs keep the release that they have. This
            is what changes:
          </p>
          <Loaded read={diff}>{(found) => <Diff>{found.diff.trimEnd()}</Diff>}</Loaded>
          <TextField label="Note (optional)" maxLength={2000} value={note} onChange={setNote} />
        </div>
      )}
    </Confirm>
  );
}
