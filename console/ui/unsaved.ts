// Tracks text that was typed and not yet saved or sent, so that the person is asked before it is lost.
import { useEffect } from 'react';

/** What is unsaved, in words, by who holds it. */
const unsaved = new Map<unknown, { what: string; survivesNavigation: boolean }>();

/** For a draft that is kept outside a component, and so outlives its page. Without `what`, it is saved or discarded. */
export function markDraft(key: string, what: string | undefined): void {
  if (what) unsaved.set(key, { what, survivesNavigation: true });
  else unsaved.delete(key);
}

/** For text in a component's state. `what` names it for the person, such as "your message to the job". */
export function useUnsaved(what: string, isUnsaved: boolean): void {
  useEffect(() => {
    if (!isUnsaved) return undefined;
    const key = Symbol(what);
    unsaved.set(key, { what, survivesNavigation: false });
    return () => void unsaved.delete(key);
  }, [what, isUnsaved]);
}

/** What would be lost by leaving the current page, or the whole console. */
export function listUnsaved(leaving: 'page' | 'console'): string[] {
  const lost = [...unsaved.values()].filter(({ survivesNavigation }) => leaving === 'console' || !survivesNavigation);
  return [...new Set(lost.map(({ what }) => what))];
}

/** After the person agreed to lose it all, so that the browser does not ask again. */
export function forgetUnsaved(): void {
  unsaved.clear();
}

addEventListener('beforeunload', (event) => {
  if (unsaved.size > 0) event.preventDefault();
});
