import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { useAction, usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { Button, ExactField } from '../ui/controls.js';
import { ActionDialog, ConfirmButton, InfoDialog } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Empty, LoadedList, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Copyable } from './secret.js';

export function Tokens() {
  const pages = usePages('/tokens');
  const [isMaking, setIsMaking] = useState(false);
  return (
    <Section title="Your tokens" actions={<Button onClick={() => setIsMaking(true)}>Make a token</Button>}>
      <p className="muted">With one, the command line or a program can do all that you can.</p>
      <LoadedList read={pages} empty={<Empty icon={KeyRound} title="No tokens" />}>
        {({ id, label, createdAt }) => (
          <li key={id} className="split centred">
            <div>
              <Text as="strong">{label || 'No label'}</Text>
              <p className="muted small">
                Made <Time at={createdAt} /> · <Text>{id}</Text>
              </p>
            </div>
            <ConfirmButton
              verb="Revoke"
              of={label || id}
              look="quiet"
              question="Revoke this token?"
              act={() => api.delete('/tokens/:id', { params: { id } })}
            >
              Whatever uses <Text>{label ? `“${label}”` : id}</Text> stops working at once, and any browser that signed
              in with it is signed out.
              {pages.data?.length === 1 && <strong> It is your only token.</strong>}
            </ConfirmButton>
          </li>
        )}
      </LoadedList>
      <More pages={pages} />
      {isMaking && <MakeToken onClose={() => setIsMaking(false)} />}
    </Section>
  );
}

function MakeToken({ onClose }: { onClose: () => void }) {
  const [label, setLabel] = useState('');
  const make = useAction(() => api.post('/tokens', { body: { label: label.trim() || undefined } }));
  if (make.data)
    return (
      <InfoDialog title="Your new token" showsSecret onClose={onClose}>
        <Copyable label="Token" value={make.data.token} hint="Copy it now. It is shown only this once." />
      </InfoDialog>
    );
  return (
    <ActionDialog title="Make a token" label="Make" action={make} onClose={onClose}>
      <ExactField label="Label" hint="What will use it." maxLength={200} value={label} onChange={setLabel} />
    </ActionDialog>
  );
}
