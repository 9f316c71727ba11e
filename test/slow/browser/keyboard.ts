import type { Page } from 'playwright-core';

/** Longer pages only repeat their rows. */
const MAX_STOPS = 25;

/** Describes the focused element's fault, if it has one. `null` means that the focus has left the page. */
const INSPECT_FOCUS = `(() => {
  const element = document.activeElement;
  if (element === document.body) return null;
  const name = element.outerHTML.slice(0, 80);
  const marked = [element, element.closest('li')].some((each) => {
    const style = each && getComputedStyle(each);
    return style && (style.outlineStyle !== 'none' || getComputedStyle(each, '::after').outlineStyle !== 'none');
  });
  if (!marked) return name + ' shows no focus ring';
  const { left, top, width, height } = element.getClientRects()[0];
  const onTop = document.elementFromPoint(left + Math.min(width / 2, 20), Math.max(top, 0) + Math.min(height / 2, 10));
  if (!onTop || !(element.contains(onTop) || onTop.contains(element))) return name + ' is hidden while it has the focus';
  return '';
})()`;

/** What looks clickable, and is neither a control nor inside one. */
const FIND_MOUSE_ONLY = `[...document.querySelectorAll('main *')]
  .filter((each) => getComputedStyle(each).cursor === 'pointer')
  .filter((each) => !each.closest('a[href], button, input, select, textarea, summary, label, [tabindex="0"]'))
  .map((each) => each.outerHTML.slice(0, 80) + ' cannot be reached by keyboard')`;

/** Walks the page with Tab. Each stop must be in view and show that it has the focus. */
export async function findKeyboardFaults(page: Page): Promise<string[]> {
  const faults = await page.evaluate<string[]>(FIND_MOUSE_ONLY);
  for (let stop = 0; stop < MAX_STOPS; stop++) {
    await page.keyboard.press('Tab');
    const fault = await page.evaluate<string | null>(INSPECT_FOCUS);
    if (fault === null) return stop === 0 ? ['Tab reaches nothing'] : faults;
    if (fault) faults.push(fault);
  }
  return faults;
}
