import { useEffect } from 'react';

type Pressed = Pick<KeyboardEvent, 'target' | 'altKey' | 'ctrlKey' | 'metaKey'>;

/** The key belongs to a field, or to the browser. */
export function isTyping({ target, altKey, ctrlKey, metaKey }: Pressed): boolean {
  return altKey || ctrlKey || metaKey || (target instanceof Element && target.matches('input, textarea, select'));
}

/** J and K move from one approval to the next and back. */
export function useApprovalKeys(): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (isTyping(event) || (event.key !== 'j' && event.key !== 'k')) return;
      const cards = [...document.querySelectorAll<HTMLElement>('.approval')];
      const at = cards.findIndex((card) => card.contains(document.activeElement));
      cards[at < 0 ? 0 : at + (event.key === 'j' ? 1 : -1)]?.focus();
    }
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  }, []);
}
