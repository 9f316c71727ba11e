import { useState } from 'react';
import type { Orientation, OrientationHead } from '../../core/orientation/orientation.js';
import { usePages } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Badge, labelOf, Loaded, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Adopt, Discard, SetOrientation } from './dialogs.js';
import { useHead, type Scope } from './revisions.js';

export function Orientations({ agent }: { agent: string }) {
  const { isAdmin } = useMe();
  return (
    <div className="columns wide uneven maintenance-columns">
      <ScopeCard title="For your jobs" scope={{ kind: 'user', agent }} mayChange />
      <ScopeCard title="For everyone's jobs" scope={{ kind: 'agent', agent }} mayChange={isAdmin} />
    </div>
  );
}

type Open = { dialog: 'set' | 'clear' } | { dialog: 'adopt' | 'discard'; revision: Orientation };

function ScopeCard({ title, scope, mayChange }: { title: string; scope: Scope; mayChange: boolean }) {
  const { head, live } = useHead(scope);
  const revisions = usePages('/orientations', { query: { ...scope, limit: 10 } });
  const [open, setOpen] = useState<Open>();
  const dialog = { scope, onClose: () => setOpen(undefined) };
  const actions = mayChange && head.data && (
    <>
      {head.data.live && (
        <Button look="quiet" onClick={() => setOpen({ dialog: 'clear' })}>
          Clear
        </Button>
      )}
      <Button disabled={live.isLoading} onClick={() => setOpen({ dialog: 'set' })}>
        {head.data.live ? 'Change' : 'Set'}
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
                  {({ text }) => (
                    <Text as="p" className="block maintenance-live">
                      {text}
                    </Text>
                  )}
                </Loaded>
              ) : (
                <p className="muted">None is live.</p>
              )}
              <Loaded read={revisions}>
                {(items) =>
                  items.length > 0 && (
                    <>
                      <h3 className="muted small">History</h3>
                      <ol className="plain maintenance-timeline" aria-label="History">
                        {items.map((each) => (
                          <Revision key={each.id} of={each} now={now} onOpen={mayChange ? setOpen : undefined} />
                        ))}
                      </ol>
                    </>
                  )
                }
              </Loaded>
              <More pages={revisions} />
            </>
          )}
        </Loaded>
        {open?.dialog === 'set' && <SetOrientation {...dialog} />}
        {open?.dialog === 'clear' && <Adopt {...dialog} />}
        {open?.dialog === 'adopt' && <Adopt {...dialog} revision={open.revision} />}
        {open?.dialog === 'discard' && <Discard {...dialog} revision={open.revision} />}
      </Section>
    </div>
  );
}

function Revision({ of, now, onOpen }: { of: Orientation; now: OrientationHead; onOpen?: (open: Open) => void }) {
  const { id, text, mode, author, adoption, stagedAt } = of;
  const isWithdrawal = text.trim() === '';
  const by = author && (author.jobId ? `a job of ${author.user}` : author.user);
  return (
    <li className={id === now.live ? 'tone-good' : undefined}>
      <div className="row small muted">
        <span>
          {isWithdrawal ? 'Cleared' : labelOf(mode)}
          {by && <Text>{` · ${by}`}</Text>} · <Time at={adoption?.adoptedAt ?? stagedAt} />
        </span>
        {id === now.live && <Badge tone="good">Live</Badge>}
        {!adoption && <Badge tone="warn">Staged</Badge>}
        {adoption?.delivery === 'stored_only' && <Badge>Stored, not sent</Badge>}
      </div>
      {!isWithdrawal && <Text as="p">{text}</Text>}
      {!adoption && onOpen && (
        <div className="row">
          <Button onClick={() => onOpen({ dialog: 'adopt', revision: of })}>Adopt</Button>
          <Button look="quiet" onClick={() => onOpen({ dialog: 'discard', revision: of })}>
            Discard
          </Button>
        </div>
      )}
    </li>
  );
}
