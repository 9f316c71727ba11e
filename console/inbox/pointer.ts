// Makes sure that a click on a card reaches the button that it was aimed at.
import { useEffect } from 'react';
import { typing } from './typing.js';

/** A second click this soon and this near is half of a double click, whatever the browser counts. */
const DOUBLE_CLICK_MS = 1000;
const DOUBLE_CLICK_PX = 6;

function closest(target: EventTarget | null, selector: string): HTMLElement | null {
  return target instanceof Element ? target.closest<HTMLElement>(selector) : null;
}

/** Ignores the second half of a double click, which lands on whatever the first half brought under the pointer. */
export function useDoubleClickGuard(): void {
  useEffect(() => {
    let last: { x: number; y: number; at: number; control: Element | null } | undefined;

    function onClick(event: MouseEvent) {
      // A click that comes from the keyboard has no count.
      if (event.detail === 0) return;
      const { clientX: x, clientY: y, target } = event;
      const control = closest(target, '.approval :is(button, .choice)');
      const isSecond =
        last !== undefined &&
        last.control !== control &&
        Date.now() - last.at < DOUBLE_CLICK_MS &&
        Math.hypot(x - last.x, y - last.y) < DOUBLE_CLICK_PX;
      if (control && isSecond) {
        event.preventDefault();
        event.stopPropagation();
      } else {
        last = { x, y, at: Date.now(), control };
      }
      // The person may not notice that the button did nothing, and start on their note.
      if (control?.ariaDisabled === 'true') typing.recordText();
    }

    // A button that kept the focus after an ignored click would be pressed by the next Space or Enter.
    function onMouseDown(event: MouseEvent) {
      if (closest(event.target, '.approval button')) event.preventDefault();
    }

    const listening = new AbortController();
    addEventListener('click', onClick, { capture: true, signal: listening.signal });
    addEventListener('mousedown', onMouseDown, { capture: true, signal: listening.signal });
    return () => listening.abort();
  }, []);
}

const pageTop = (element: Element) => element.getBoundingClientRect().top + scrollY;

/** When something above the card that is in use changes height, scrolls by as much, so that the card stays where it is. */
export function useScrollAnchor(): void {
  useEffect(() => {
    const { style } = document.documentElement;
    let anchor: { card: HTMLElement; top: number } | undefined;

    function onUse({ target }: Event) {
      const card = closest(target, '.approval') ?? closest(document.activeElement, '.approval');
      if (card !== anchor?.card) anchor = card ? { card, top: pageTop(card) } : undefined;
      // The browser's own anchoring would correct the same change a second time.
      style.overflowAnchor = card ? 'none' : '';
      keepRoom();
    }

    // A page that got shorter than its scroll position would scroll back by itself.
    function keepRoom() {
      if (anchor) style.minHeight = `${Math.min(scrollY + innerHeight, document.documentElement.scrollHeight)}px`;
    }

    const observer = new ResizeObserver(() => {
      if (!anchor?.card.isConnected) return;
      const { card, top } = anchor;
      anchor.top = pageTop(card);
      const wasVisible = top < scrollY + innerHeight && top + card.offsetHeight > scrollY;
      if (anchor.top === top || !wasVisible) return;
      const to = scrollY + anchor.top - top;
      // A short page needs room to scroll into.
      style.minHeight = `${to + innerHeight}px`;
      scrollTo(scrollX, to);
    });
    observer.observe(document.querySelector('main') ?? document.body);

    const listening = new AbortController();
    for (const type of ['pointermove', 'pointerdown', 'focusin', 'keydown'])
      addEventListener(type, onUse, { signal: listening.signal });
    addEventListener('scroll', keepRoom, { signal: listening.signal });
    return () => {
      listening.abort();
      observer.disconnect();
      style.overflowAnchor = style.minHeight = '';
    };
  }, []);
}
