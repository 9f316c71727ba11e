import { useState } from 'react';
import type { Channel, ChannelType } from '../../core/notifications/channels.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { Choice, ExactField, SelectField } from '../ui/controls.js';
import { ActionDialog, InfoDialog } from '../ui/dialogs.js';
import { Copyable } from '../settings/secret.js';

const TYPES = {
  ntfy: { name: 'ntfy', field: "Topic's URL", example: 'https://ntfy.sh/your-topic' },
  slack: { name: 'Slack', field: "Incoming webhook's URL", example: 'https://hooks.slack.com/services/…' },
  email: { name: 'Email', field: 'Address', example: 'you@example.com' },
  webhook: { name: 'Webhook', field: 'URL', example: 'https://example.com/hooks/longwatch' },
} satisfies Record<ChannelType, object>;
const TYPE_OPTIONS = Object.entries(TYPES).map(([type, { name }]) => [type as ChannelType, name] as const);

type Kind = Channel['kinds'][number];
const KINDS = new Map<Kind, string>([
  ['approval', 'Approvals and questions'],
  ['agent', 'What agents tell you'],
  ['system', 'Notices from Longwatch'],
]);

export function typeName(type: string): string {
  return Object.hasOwn(TYPES, type) ? TYPES[type as ChannelType].name : type;
}

export function kindsInWords(kinds: Kind[]): string {
  if (kinds.length === 0) return 'Gets nothing';
  if ([...KINDS.keys()].every((kind) => kinds.includes(kind))) return 'Gets everything';
  return kinds.map((kind) => KINDS.get(kind) ?? kind).join(' · ');
}

function Kinds({ kinds, onChange }: { kinds: Kind[]; onChange: (kinds: Kind[]) => void }) {
  return (
    <fieldset>
      <legend className="small">
        <strong>It gets</strong>
      </legend>
      {[...KINDS].map(([kind, words]) => (
        <Choice
          key={kind}
          checked={kinds.includes(kind)}
          onChange={({ target }) => onChange(target.checked ? [...kinds, kind] : kinds.filter((each) => each !== kind))}
        >
          {words}
        </Choice>
      ))}
    </fieldset>
  );
}

export function AddChannel({ onClose }: { onClose: () => void }) {
  const [type, setType] = useState<ChannelType>('ntfy');
  const [destination, setDestination] = useState('');
  const [token, setToken] = useState('');
  const [label, setLabel] = useState('');
  const [kinds, setKinds] = useState([...KINDS.keys()]);
  const target =
    type === 'email'
      ? { type, address: destination.trim() }
      : { type, url: destination.trim(), token: (type === 'ntfy' && token.trim()) || undefined };
  const add = useAction(
    () => api.post('/channels', { body: { ...target, label: label.trim() || undefined, kinds } }),
    ({ secret }) => secret ?? onClose(),
  );
  if (add.data?.secret)
    return (
      <InfoDialog title="The channel is added" showsSecret onClose={onClose}>
        <Copyable
          label="Secret"
          value={add.data.secret}
          hint="The receiver checks each signature with it. It is shown only this once."
        />
      </InfoDialog>
    );
  return (
    <ActionDialog title="Add a channel" label="Add" action={add} onClose={onClose}>
      <SelectField label="Type" options={TYPE_OPTIONS} value={type} onChange={setType} />
      <ExactField
        label={TYPES[type].field}
        type={type === 'email' ? 'email' : 'url'}
        placeholder={TYPES[type].example}
        required
        value={destination}
        onChange={setDestination}
      />
      {type === 'ntfy' && (
        <ExactField label="Access token, if the topic is protected" value={token} onChange={setToken} />
      )}
      <ExactField label="Label" placeholder="Optional" maxLength={200} value={label} onChange={setLabel} />
      <Kinds kinds={kinds} onChange={setKinds} />
    </ActionDialog>
  );
}

export function EditChannel({ channel, onClose }: { channel: Channel; onClose: () => void }) {
  const [label, setLabel] = useState(channel.label ?? '');
  const [kinds, setKinds] = useState(channel.kinds);
  const save = useAction(
    () => api.patch('/channels/:id', { params: { id: channel.id }, body: { label: label.trim() || null, kinds } }),
    onClose,
  );
  return (
    <ActionDialog title="Edit the channel" label="Save" action={save} onClose={onClose}>
      <ExactField label="Label" placeholder="Optional" maxLength={200} value={label} onChange={setLabel} />
      <Kinds kinds={kinds} onChange={setKinds} />
    </ActionDialog>
  );
}
