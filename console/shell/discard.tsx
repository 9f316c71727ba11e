import { useEffect, useState } from 'react';
import { useLocation } from 'wouter';
import { Confirm } from '../ui/dialogs.js';
import { Text } from '../ui/text.js';
import { listUnsaved } from '../ui/unsaved.js';

interface DiscardProps {
  /** What the person is about to do, such as "sign out". */
  verb: string;
  unsaved: string[];
  onDiscard: () => void;
  onClose: () => void;
}

export function DiscardDialog({ verb, unsaved, onDiscard, onClose }: DiscardProps) {
  return (
    <Confirm
      title="Discard what you typed?"
      label={`Discard and ${verb}`}
      back="Keep it"
      look="danger"
      onSubmit={onDiscard}
      onClose={onClose}
    >
      <p>If you {verb} now, you lose this unsaved work:</p>
      <ul>
        {unsaved.map((what) => (
          <li key={what}>
            <Text>{what}</Text>
          </li>
        ))}
      </ul>
    </Confirm>
  );
}

/** Asks before a link replaces a page that has unsent text. */
export function LeaveGuard() {
  const [, go] = useLocation();
  const [asked, setAsked] = useState<{ href: string; unsaved: string[] }>();
  useEffect(() => {
    function onClick(event: MouseEvent) {
      const link = event.target instanceof Element ? event.target.closest('a') : null;
      if (link?.origin !== location.origin || link.pathname === location.pathname) return;
      const opensElsewhere = link.target || link.download || event.ctrlKey || event.metaKey || event.shiftKey;
      const unsaved = listUnsaved('page');
      if (opensElsewhere || unsaved.length === 0) return;
      event.preventDefault();
      event.stopPropagation();
      setAsked({ href: link.pathname + link.search + link.hash, unsaved });
    }
    addEventListener('click', onClick, { capture: true });
    return () => removeEventListener('click', onClick, { capture: true });
  }, []);
  if (!asked) return null;
  const close = () => setAsked(undefined);
  function leave(href: string) {
    close();
    go(href);
  }
  return <DiscardDialog verb="leave" unsaved={asked.unsaved} onDiscard={() => leave(asked.href)} onClose={close} />;
}
