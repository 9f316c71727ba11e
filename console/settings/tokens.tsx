import { KeyRound } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { useAction, useApi, usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { useMe } from '../api/session.js';
import { Button, ExactField } from '../ui/controls.js';
import { ActionDialog, ConfirmButton, InfoDialog } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Badge, Empty, LoadedList, More, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Copyable } from './secret.js';

export function Tokens() {
  const [isMaking, setIsMaking] = useState(false);
  return (
    <Section title="Your tokens" actions={<Button onClick={() => setIsMaking(true)}>Make a token</Button>}>
      <p className="muted">With one, the command line or a program can do all that you can.</p>
      <TokenList user={useMe().id} />
      {isMaking && <MakeToken onClose={() => setIsMaking(false)} />}
    </Section>
  );
}

/** For admins. */
export function TokensOfUser({ user }: { user: string }) {
  const isDisabled = useApi('/users/:id', { params: { id: user } }).data?.disabled;
  return (
    <Section title={`Tokens of ${user}`} actions={<Link href="/settings/users">Back to the users</Link>}>
      {isDisabled && <Notice tone="warn">This user is disabled, so these are refused until they are enabled.</Notice>}
      <TokenList user={user} />
    </Section>
  );
}

function TokenList({ user }: { user: string }) {
  const isMine = useMe().id === user;
  const pages = usePages('/tokens', { query: { user } });
  return (
    <>
      <LoadedList read={pages} label="Tokens" empty={<Empty icon={KeyRound} title="No tokens" />}>
        {({ id, label, createdAt, current }) => (
          <li key={id} className="split centred">
            <div>
              <div className="row">
                <Text as="strong">{label || 'No label'}</Text>
                {current && <Badge tone="info">In use in this browser</Badge>}
              </div>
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
              {current && <strong>You are signed in with it, so this signs you out. </strong>}
              {pages.data?.length === 1 && (
                <strong>
                  It is {isMine ? 'your' : 'their'} only token, and only someone who runs the server can make
                  another.{' '}
                </strong>
              )}
              Programs that use <Text>{label ? `“${label}”` : 'it'}</Text> are refused from now on. Browsers that signed
              in with it, or with a link that came from it, are signed out.
              <span className="settings-aside">
                Jobs and scheduled passes go on, and any tokens, webhooks, channels and standing rules that were made
                with it keep working.{!isMine && user !== 'admin' && ' To lock this person out, disable them.'}
              </span>
            </ConfirmButton>
          </li>
        )}
      </LoadedList>
      <More pages={pages} />
    </>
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
