import { useState } from 'react';
import { shorten } from '../../core/kernel/base/text.js';
import { useAction } from '../api/hooks.js';
import { Choice } from '../ui/controls.js';
import { Loaded } from '../ui/states.js';
import { Conflict } from '../orientation/conflict.js';
import { OrientationText, useHead, useRevisions, type Seen } from '../orientation/revisions.js';
import { CaseDialog, useDeciding, type DialogProps } from './case-dialog.js';

export function SelectCase({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const [isOrienting, setOrienting] = useState(false);
  const [text, setText] = useState('');
  const scope = { kind: 'user', agent: of.agent } as const;
  const { head, live, shown } = useHead(scope);
  // The text is written against the first orientation that the dialog shows.
  const [seen, setSeen] = useState<Seen>();
  if (isOrienting && !seen && shown) setSeen(shown);
  const revising = useRevisions(scope, seen?.head ?? null);
  const action = useAction(() => {
    const decision = { decision: 'select', case: of.id } as const;
    if (!isOrienting) return decide(decision);
    return revising.revise({ text, mode: 'repair' }, (orientation) => decide({ ...decision, orientation }));
  }, onClose);
  return (
    <CaseDialog
      title="Select this case"
      label="Select"
      effect="It goes to the top of your list. If a repair is tried, this case comes first."
      isWaiting={isOrienting && !seen}
      {...{ of, action, onClose }}
    >
      {reasonField}
      <Choice checked={isOrienting} onChange={({ target }) => setOrienting(target.checked)}>
        Also orient the agent for my jobs
      </Choice>
      {isOrienting && (
        <Loaded read={{ ...(live.error ? live : head), data: seen }}>
          {(first) => (
            <>
              <OrientationText
                value={text}
                onChange={setText}
                hint={
                  first.live && first.head === head.data?.head
                    ? `It replaces yours: “${shorten(first.live.text, 200)}”`
                    : undefined
                }
              />
              <Conflict revising={revising} error={action.error} />
            </>
          )}
        </Loaded>
      )}
    </CaseDialog>
  );
}
