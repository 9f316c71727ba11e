import { Webhook as WebhookIcon } from 'lucide-react';
import { useState } from 'react';
import type { Webhook } from '../../core/events/webhooks.js';
import { LIVE_MS, useAction, useApi } from '../api/hooks.js';
import { api } from '../api/client.js';
import { ActionDialog, ConfirmButton, InfoDialog } from '../ui/dialogs.js';
import { Copyable } from '../settings/secret.js';
import { Button, ExactField, SelectField } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Badge, Empty, LoadedList } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Deliveries } from './deliveries.js';
import { Refusals } from './refusals.js';

const KINDS = new Map<Webhook['kind'], string>([
  ['github', 'GitHub'],
  ['standard', 'Standard Webhooks'],
]);

const addressOf = ({ url, path }: Webhook) => url ?? location.origin + path;

function hintFor(address: string): string {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(address).hostname)
    ? 'This address works only on the computer that runs Longwatch. A sender elsewhere needs a public address, which an admin can set up.'
    : 'The sender must be able to reach this address.';
}

export function Webhooks() {
  const webhooks = useApi('/webhooks', { every: LIVE_MS });
  const [isAdding, setIsAdding] = useState(false);
  const empty = (
    <Empty icon={WebhookIcon} title="No webhooks">
      A webhook is a URL and a secret to give a sender, such as GitHub. What it posts there becomes your events.
    </Empty>
  );
  return (
    <Section title="Your webhooks" actions={<Button onClick={() => setIsAdding(true)}>Add a webhook</Button>}>
      <LoadedList read={webhooks} empty={empty}>
        {(webhook) => <Row key={webhook.id} webhook={webhook} />}
      </LoadedList>
      {isAdding && <AddWebhook onClose={() => setIsAdding(false)} />}
    </Section>
  );
}

function Row({ webhook }: { webhook: Webhook }) {
  const { id, kind, source, createdAt } = webhook;
  return (
    <li className="split">
      <div className="stack tight">
        <div className="row">
          <Text as="strong">{source}</Text>
          <Badge>{KINDS.get(kind) ?? kind}</Badge>
          <span className="muted small">
            Added <Time at={createdAt} />
          </span>
        </div>
        <Text as="code" className="muted">
          {addressOf(webhook)}
        </Text>
      </div>
      <ConfirmButton
        verb="Remove"
        of={source}
        look="quiet"
        question="Remove this webhook?"
        act={() => api.delete('/webhooks/:id', { params: { id } })}
      >
        What <Text>{source}</Text> posts to it will be refused. The events that it has sent are kept.
      </ConfirmButton>
      <Refusals refusals={webhook.refusals} />
      <Deliveries source={source} deliveries={webhook.deliveries} />
    </li>
  );
}

function AddWebhook({ onClose }: { onClose: () => void }) {
  const [kind, setKind] = useState<Webhook['kind']>('github');
  const [source, setSource] = useState('');
  const [secret, setSecret] = useState('');
  const add = useAction(() =>
    api.post('/webhooks', { body: { kind, source: source.trim() || undefined, secret: secret.trim() || undefined } }),
  );
  if (add.data)
    return (
      <InfoDialog title="Give these to the sender" showsSecret onClose={onClose}>
        <Copyable label="URL" value={addressOf(add.data)} hint={hintFor(addressOf(add.data))} />
        <Copyable label="Secret" value={add.data.secret} hint="Copy it now. It is shown only this once." />
      </InfoDialog>
    );
  return (
    <ActionDialog title="Add a webhook" label="Add" action={add} onClose={onClose}>
      <SelectField label="Kind" options={[...KINDS]} value={kind} onChange={setKind} />
      <ExactField
        label="Source"
        hint="The name that its events get."
        placeholder={kind}
        value={source}
        onChange={setSource}
      />
      <ExactField label="Secret" hint="Only if the sender chooses its own." value={secret} onChange={setSecret} />
    </ActionDialog>
  );
}
