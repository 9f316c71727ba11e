import { useState } from 'react';
import type { AdoptionReceipt, Orientation } from '../../core/orientation/orientation.js';
import { ActionDialog } from '../ui/dialogs.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { SelectField } from '../ui/controls.js';
import { Block } from '../ui/text.js';
import { OrientationText, ReviseDialog, useRevisions, type Scope } from './revisions.js';

type DialogProps = { scope: Scope; onClose: () => void };

const MODES = [
  ['situate', 'Situate: what is so at present'],
  ['form', 'Form: an approach to take'],
  ['elaborate', 'Elaborate: more on the instructions'],
  ['repair', 'Repair: a mistake to stop making'],
] as const;

/** A revision can be adopted only once, so its id also works as the idempotency key. */
function adopt(adoption: { revision: string; expectedParent: string | null }): Promise<AdoptionReceipt> {
  return api.post('/orientations/adopt', { body: { ...adoption, operationId: `console_${adoption.revision}` } });
}

const whose = ({ kind }: Scope) => (kind === 'agent' ? "everyone's jobs" : 'your jobs');
const WHEN = 'It applies from the next model call, in running jobs too.';

export function SetOrientation({ scope, onClose }: DialogProps) {
  const revising = useRevisions(scope);
  const [first] = useState(revising.live);
  const [text, setText] = useState(first?.text ?? '');
  const [mode, setMode] = useState(first?.mode ?? 'situate');
  const action = useAction(() => revising.revise({ text, mode, placement: first?.placement }, adopt), onClose);
  return (
    <ReviseDialog title={`Orient ${scope.agent} for ${whose(scope)}`} label="Save" {...{ revising, action, onClose }}>
      <OrientationText value={text} onChange={setText} hint={WHEN} />
      <SelectField label="What it is for" options={MODES} value={mode} onChange={setMode} />
    </ReviseDialog>
  );
}

/** Adopts a staged revision or, given none, clears the scope. */
export function Adopt({ scope, revision, onClose }: DialogProps & { revision?: Orientation }) {
  const revising = useRevisions(scope);
  const { revise, adoptStaged, live } = revising;
  const action = useAction(() => (revision ? adoptStaged(revision.id, adopt) : revise({ text: '' }, adopt)), onClose);
  const text = revision?.text.trim();
  return (
    <ReviseDialog
      title={`${text ? 'Adopt this' : 'Clear the'} orientation for ${whose(scope)}?`}
      label={text ? 'Adopt' : 'Clear'}
      look={text ? 'primary' : 'danger'}
      {...{ revising, action, onClose }}
    >
      {text && <Block>{text}</Block>}
      <p>
        {text
          ? `${live ? 'It replaces the live one. ' : ''}${WHEN}`
          : 'Models are no longer sent it. It stays in the history.'}
      </p>
    </ReviseDialog>
  );
}

export function Discard({ revision, onClose }: DialogProps & { revision: Orientation }) {
  const action = useAction(() => api.delete('/orientations/:id', { params: { id: revision.id } }), onClose);
  return (
    <ActionDialog title="Discard this revision?" label="Discard" look="danger" action={action} onClose={onClose}>
      {revision.text.trim() && <Block>{revision.text}</Block>}
      <p>It was never adopted, and is deleted for good.</p>
    </ActionDialog>
  );
}
