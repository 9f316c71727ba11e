// The dialogs that disable, enable and delete a user. docs/guides/permissions.md and docs/operate/data.md say the same.
import { useState } from 'react';
import type { Deletion } from '../../core/kernel/access/users.js';
import { api } from '../api/client.js';
import { useAction } from '../api/hooks.js';
import { ExactField } from '../ui/controls.js';
import { ActionDialog, Confirm } from '../ui/dialogs.js';
import { Text } from '../ui/text.js';

type Props = { id: string; onClose: () => void };

function useSetDisabled({ id, onClose }: Props, disabled: boolean) {
  return useAction(() => api.patch('/users/:id', { params: { id }, body: { disabled } }), onClose);
}

export function DisableUser(props: Props) {
  const action = useSetDisabled(props, true);
  return (
    <ActionDialog title={`Disable ${props.id}?`} label="Disable" look="danger" action={action} onClose={props.onClose}>
      <ul className="settings-effects">
        <li>They are signed out everywhere, and their tokens are refused.</li>
        <li>
          Their unfinished jobs stop and are marked as failed, even those that wait for an approval. A change that a job
          has already begun, such as a payment, is allowed to finish.
        </li>
        <li>No scheduled pass starts for them, and they cannot answer approvals.</li>
        <li>Deliveries to their webhooks are refused, and nothing is sent to their notification channels.</li>
      </ul>
      <p>Nothing is deleted, and you can enable them again.</p>
    </ActionDialog>
  );
}

export function EnableUser(props: Props) {
  const action = useSetDisabled(props, false);
  return (
    <ActionDialog title={`Enable ${props.id}?`} label="Enable" action={action} onClose={props.onClose}>
      <ul className="settings-effects">
        <li>Their tokens work again. They have to sign in anew.</li>
        <li>Their passes start at the next scheduled time. Missed ones are not made up.</li>
        <li>Events that are waiting get handled, and a pass that was stopped midway through changes goes on.</li>
        <li>Their webhooks and channels work again. Deliveries that were refused have to be sent again.</li>
        <li>Their other stopped jobs stay stopped until they retry them.</li>
      </ul>
    </ActionDialog>
  );
}

function describeDeletion(id: string, { outcome, detail }: Deletion): string {
  if (outcome === 'pending') return `${id} is locked out, and is being deleted. That finishes in the background.`;
  return `${id} is deleted. ${detail ?? ''}`.trim();
}

export function DeleteUser({ id, onClose, onDone }: Props & { onDone: (news: string) => void }) {
  const [typed, setTyped] = useState('');
  const { mutate, isPending, error } = useAction(
    () => api.delete('/users/:id', { params: { id } }),
    (deletion) => {
      onClose();
      onDone(describeDeletion(id, deletion));
    },
  );
  return (
    <Confirm
      {...{ error, onClose }}
      title={`Delete ${id}?`}
      label="Delete"
      look="danger"
      isBusy={isPending || typed.trim() !== id}
      onSubmit={() => mutate()}
    >
      <p>
        <strong>This cannot be undone.</strong> To lock them out and keep their data, disable them instead.
      </p>
      <ul className="settings-effects">
        <li>Their unfinished jobs are cancelled. A change that a job has already begun is allowed to finish.</li>
        <li>
          Their jobs, private notes, events, notifications, channels, webhooks, tokens, standing rules, cases and usage
          are deleted.
        </li>
        <li>
          What they wrote for others stays, with their name: shared notes, answers to others' approvals, and changes to
          agents. So does whatever is in backups.
        </li>
      </ul>
      <ExactField label={<Text>{`Type ${id} to confirm`}</Text>} required value={typed} onChange={setTyped} />
    </Confirm>
  );
}
