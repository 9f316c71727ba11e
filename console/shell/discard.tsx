import { useEffect, useRef, useState } from 'react';
import { useLocation, useSearch } from 'wouter';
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

// Chromium calls the window's listeners in the order in which they were added, so this one is added before the router's.
let onPopState: ((event: PopStateEvent) => void) | undefined;
addEventListener('popstate', (event) => onPopState?.(event));

/** Asks before a link, or the browser's Back or Forward, replaces a page that has unsent text. */
export function LeaveGuard() {
  const [pathname, go] = useLocation();
  const search = useSearch();
  const [asked, setAsked] = useState<{ unsaved: string[]; leave: () => void }>();
  const hasAgreed = useRef(false);
  useEffect(() => {
    const here = new URL(location.href);
    hasAgreed.current = false;

    /** Keeps the event from the router, and returns true, if the person must be asked first. */
    function holdBack(event: Event, to: { pathname: string }, leave: () => void): boolean {
      const unsaved = listUnsaved('page');
      if (hasAgreed.current || to.pathname === here.pathname || unsaved.length === 0) return false;
      event.preventDefault();
      event.stopImmediatePropagation();
      setAsked({ unsaved, leave });
      return true;
    }
    function onClick(event: MouseEvent) {
      const link = event.target instanceof Element ? event.target.closest('a') : null;
      if (link?.origin !== here.origin || link.target || event.ctrlKey || event.metaKey || event.shiftKey) return;
      holdBack(event, link, () => go(link.pathname + link.search + link.hash));
    }
    // The browser has already moved, so this page is pushed again. `history.back()` then goes where the person wanted.
    onPopState = (event) => {
      if (holdBack(event, location, () => history.back())) history.pushState(null, '', here);
    };
    addEventListener('click', onClick, { capture: true });
    return () => {
      onPopState = undefined;
      removeEventListener('click', onClick, { capture: true });
    };
  }, [go, pathname, search]);

  if (!asked) return null;
  const close = () => setAsked(undefined);
  function discard() {
    hasAgreed.current = true;
    close();
    asked?.leave();
  }
  return <DiscardDialog verb="leave" unsaved={asked.unsaved} onDiscard={discard} onClose={close} />;
}
