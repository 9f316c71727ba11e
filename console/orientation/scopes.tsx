import { useState, type ReactNode } from 'react';
import { isOffer } from '../../core/orientation/offers.js';
import type { Orientation, OrientationStamp } from '../../core/orientation/orientation.js';
import { usePages } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Badge, labelOf, Loaded, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Adopt, Clear, Discard, MODES, SetOrientation } from './dialogs.js';
import { nameOf, UntrustedMark, useHead, type Scope, type Seen } from './revisions.js';

export function Orientations({ agent }: { agent: string }) {
  const { isAdmin } = useMe();
  return (
    <div className="columns wide uneven maintenance-columns">
      <ScopeCard title="For your jobs" scope={{ kind: 'user', agent }} mayAdopt />
      <ScopeCard title="For everyone's jobs" scope={{ kind: 'agent', agent }} mayAdopt={isAdmin} />
    </div>
  );
}

type Open = { dialog: 'set' | 'clear'; seen: Seen } | { dialog: 'adopt' | 'discard'; revision: Orientation };

function ScopeCard({ title, scope, mayAdopt }: { title: string; scope: Scope; mayAdopt: boolean }) {
  const { head, live, shown: seen } = useHead(scope);
  const [open, setOpen] = useState<Open>();
  const dialog = { scope, onClose: () => setOpen(undefined) };
  const actions = head.data && (
    <>
      {mayAdopt && head.data.live && (
        <Button look="quiet" disabled={!seen} onClick={() => seen && setOpen({ dialog: 'clear', seen })}>
          Clear
        </Button>
      )}
      <Button disabled={!seen} onClick={() => seen && setOpen({ dialog: 'set', seen })}>
        {!mayAdopt ? 'Propose' : head.data.live ? 'Change' : 'Set'}
      </Button>
    </>
  );
  return (
    <div role="group" aria-label={title}>
      <Section title={title} actions={actions} card>
        <Loaded read={head}>
          {(now) => (
            <>
              {now.live ? (
                <Loaded read={live}>
                  {(revision) => (
                    <>
                      <Text as="p" className="block maintenance-live">
                        {revision.text}
                      </Text>
                      <UntrustedMark of={revision} />
                    </>
                  )}
                </Loaded>
              ) : (
                <p className="muted">None is live.</p>
              )}
              <Revisions title="Staged, not adopted" scope={scope} state="staged">
                {(revision) => (
                  <Revision
                    key={revision.id}
                    of={revision}
                    badge={revision.parent !== now.head && <Badge tone="warn">Out of date</Badge>}
                  >
                    <div className="row">
                      {mayAdopt && <Button onClick={() => setOpen({ dialog: 'adopt', revision })}>Adopt</Button>}
                      <Button look="quiet" onClick={() => setOpen({ dialog: 'discard', revision })}>
                        {isOffer(revision) ? 'Decline' : 'Discard'}
                      </Button>
                      {!mayAdopt && (
                        <span className="muted small">
                          {isOffer(revision) ? 'The admins have been told.' : 'Ask an admin to adopt it.'}
                        </span>
                      )}
                    </div>
                  </Revision>
                )}
              </Revisions>
              <Revisions title="History" scope={scope} state="adopted">
                {(revision) => <Revision key={revision.id} of={revision} isLive={revision.id === now.live} />}
              </Revisions>
            </>
          )}
        </Loaded>
        {open?.dialog === 'set' && <SetOrientation {...dialog} seen={open.seen} mayAdopt={mayAdopt} />}
        {open?.dialog === 'clear' && <Clear {...dialog} seen={open.seen} />}
        {open?.dialog === 'adopt' && <Adopt {...dialog} revision={open.revision} />}
        {open?.dialog === 'discard' && <Discard {...dialog} revision={open.revision} />}
      </Section>
    </div>
  );
}

interface RevisionsProps {
  title: string;
  scope: Scope;
  state: 'staged' | 'adopted';
  children: (revision: Orientation) => ReactNode;
}

function Revisions({ title, scope, state, children }: RevisionsProps) {
  const revisions = usePages('/orientations', { query: { ...scope, state, limit: 10 } });
  return (
    <Loaded read={revisions}>
      {(items) =>
        items.length > 0 && (
          <>
            <h3 className="muted small">{title}</h3>
            <ol className="plain maintenance-timeline" aria-label={title}>
              {items.map(children)}
            </ol>
            <More pages={revisions} />
          </>
        )
      }
    </Loaded>
  );
}

function describePeople(author: OrientationStamp | null, adopter?: OrientationStamp | null): string {
  const [wrote, adopted] = [author && nameOf(author), adopter && nameOf(adopter)];
  if (!wrote) return '';
  return adopted && adopted !== wrote ? ` · ${wrote}, adopted by ${adopted}` : ` · ${wrote}`;
}

type RevisionProps = { of: Orientation; isLive?: boolean; badge?: ReactNode; children?: ReactNode };

function Revision({ of: revision, isLive, badge, children }: RevisionProps) {
  const { text, mode, author, adoption, stagedAt, untrusted } = revision;
  const isWithdrawal = text.trim() === '';
  const about = MODES.find(([each]) => each === mode)?.[1] ?? labelOf(mode);
  return (
    <li className={isLive ? 'tone-good' : undefined}>
      <div className="row small muted">
        <span>
          {isWithdrawal ? (adoption ? 'Cleared' : 'Clears the orientation') : about}
          <Text>{describePeople(author, adoption?.actor)}</Text> · <Time at={adoption?.adoptedAt ?? stagedAt} />
        </span>
        {isLive && <Badge tone="good">Live</Badge>}
        {adoption?.delivery === 'stored_only' && <Badge>Stored, not sent</Badge>}
        {isOffer(revision) && <Badge tone="info">Offered by the agent</Badge>}
        {untrusted.length > 0 && <Badge tone="warn">Untrusted</Badge>}
        {badge}
      </div>
      {!isWithdrawal && <Text as="p">{text}</Text>}
      {children}
    </li>
  );
}
