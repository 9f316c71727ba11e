import { useState } from 'react';
import { isOffer } from '../../core/orientation/offers.js';
import type { AdoptionReceipt, Orientation } from '../../core/orientation/orientation.js';
import { ActionDialog, Confirm } from '../ui/dialogs.js';
import { useAction } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { useRequestId } from '../api/request-id.js';
import { Button, SelectField } from '../ui/controls.js';
import { Block, Text } from '../ui/text.js';
import { Conflict, plainRefusal } from './conflict.js';
import { nameOf, OrientationText, UntrustedMark, useRevisions, type Scope, type Seen } from './revisions.js';

type DialogProps = { scope: Scope; onClose: () => void };

export const MODES = [
  ['situate', 'The present situation'],
  ['form', 'An approach to take'],
  ['elaborate', 'More on the instructions'],
  ['repair', 'A mistake to stop making'],
] as const;

function useAdopt() {
  const idFor = useRequestId();
  return (adoption: { revision: string; expectedParent: string | null }): Promise<AdoptionReceipt> =>
    api.post('/orientations/adopt', { body: { ...adoption, operationId: idFor(adoption) } });
}

const whose = ({ kind }: Scope) => (kind === 'agent' ? "everyone's jobs" : 'your jobs');
const WHEN = 'Once adopted, it applies from the next model call, in running jobs too.';

/** Someone who may not adopt can only stage the text, which proposes it to the admins. */
export function SetOrientation({ scope, seen, mayAdopt, onClose }: DialogProps & { seen: Seen; mayAdopt: boolean }) {
  const revising = useRevisions(scope, seen.head);
  const adopt = useAdopt();
  const { text: firstText = '', mode: firstMode = 'situate', placement } = seen.live ?? {};
  const [text, setText] = useState(firstText);
  const [mode, setMode] = useState(firstMode);
  const draft = { text, mode, placement };
  const { mutate, isPending, error } = useAction(
    async (adopts: boolean) => (adopts ? revising.revise(draft, adopt) : revising.stage(draft)),
    onClose,
  );
  return (
    <Confirm
      title={`Orient ${scope.agent} for ${whose(scope)}`}
      label={mayAdopt ? 'Save and adopt' : 'Propose'}
      other={
        mayAdopt && (
          <Button
            disabled={isPending}
            onClick={({ currentTarget }) => currentTarget.form?.reportValidity() && mutate(false)}
          >
            Stage without adopting
          </Button>
        )
      }
      isBusy={isPending}
      error={plainRefusal(error)}
      onSubmit={() => mutate(mayAdopt)}
      onClose={onClose}
    >
      <OrientationText
        value={text}
        onChange={setText}
        hint={
          mayAdopt
            ? `${WHEN} A staged text is only kept for later.`
            : 'Nothing changes until an admin adopts it. Admins are not notified, so ask one.'
        }
      />
      <UntrustedMark of={seen.live}>Your text stays marked if it keeps some of this wording.</UntrustedMark>
      <SelectField label="What it is about" options={MODES} value={mode} onChange={setMode} />
      {mayAdopt && <Conflict revising={revising} error={error} />}
    </Confirm>
  );
}

export function Clear({ scope, seen, onClose }: DialogProps & { seen: Seen }) {
  const revising = useRevisions(scope, seen.head);
  const adopt = useAdopt();
  const action = useAction(() => revising.revise({ text: '' }, adopt), onClose);
  return (
    <ActionDialog
      title={`Clear the orientation for ${whose(scope)}?`}
      label="Clear"
      look="danger"
      action={{ ...action, error: plainRefusal(action.error) }}
      onClose={onClose}
    >
      <p>Models are no longer sent it. It stays in the history.</p>
      <Conflict revising={revising} error={action.error} overrule="Clear the newer orientation" />
    </ActionDialog>
  );
}

/** A staged revision is adopted against the head that it was written for, however long ago that was. */
export function Adopt({ scope, revision, onClose }: DialogProps & { revision: Orientation }) {
  const { id, parent, text, author } = revision;
  const revising = useRevisions(scope, parent);
  const adopt = useAdopt();
  const { mutate, isPending, error } = useAction(
    () => adopt({ revision: id, expectedParent: revising.expectedParent }),
    onClose,
  );
  const isAdopted = revising.head.data?.head === id && !isPending;
  return (
    <Confirm
      title={`Adopt this orientation for ${whose(scope)}?`}
      label={isAdopted ? undefined : 'Adopt'}
      isBusy={isPending}
      error={isAdopted ? null : plainRefusal(error)}
      onSubmit={mutate}
      onClose={onClose}
    >
      {text.trim() ? <Block>{text}</Block> : <p>It is blank, so it clears the orientation.</p>}
      {author?.byAgent && <Text as="p">{`Written by ${nameOf(author)}.`}</Text>}
      <UntrustedMark of={revision} />
      {isAdopted ? (
        <p role="status">It has been adopted meanwhile.</p>
      ) : (
        <>
          <p>{`${revising.live.data ? 'It replaces the live one. ' : ''}${WHEN}`}</p>
          <Conflict revising={revising} error={error} />
        </>
      )}
    </Confirm>
  );
}

export function Discard({ revision, onClose }: DialogProps & { revision: Orientation }) {
  const action = useAction(() => api.delete('/orientations/:id', { params: { id: revision.id } }), onClose);
  const wasAdopted = action.error instanceof ApiError && action.error.code === 'invalid_request';
  const error = wasAdopted
    ? new Error('It was adopted meanwhile, so it stays in the history.')
    : plainRefusal(action.error);
  return (
    <ActionDialog
      title={isOffer(revision) ? 'Decline this offer?' : 'Discard this staged text?'}
      label={isOffer(revision) ? 'Decline' : 'Discard'}
      look="danger"
      action={{ ...action, error }}
      onClose={onClose}
    >
      {revision.text.trim() && <Block>{revision.text}</Block>}
      <p>It is deleted for good.</p>
    </ActionDialog>
  );
}
