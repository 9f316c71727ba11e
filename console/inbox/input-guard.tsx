import { Keyboard } from 'lucide-react';
import { createPortal } from 'react-dom';
import { hasDraft, useApprovalKeys } from './keys.js';
import { useDoubleClickGuard, useScrollAnchor } from './pointer.js';
import { useAreShortcutsOff } from './typing.js';

/** Each page that shows approvals has one. It handles their keys and clicks, and says when it is ignoring keys. */
export function InputGuard({ canMove = false }: { canMove?: boolean }) {
  useApprovalKeys(canMove);
  useDoubleClickGuard();
  useScrollAnchor();
  const isShown = useAreShortcutsOff() && document.querySelector('.approval') !== null;
  return createPortal(
    <div aria-live="polite">
      {isShown && (
        <p className="line away shortcuts-off tone-warn">
          <Keyboard />
          {hasDraft(document)
            ? 'Shortcuts are off while a note, edit or message is unsent. Click a field to type in it.'
            : 'Shortcuts are off, because that looked like text. Press Esc to turn them on.'}
        </p>
      )}
    </div>,
    document.body,
  );
}
