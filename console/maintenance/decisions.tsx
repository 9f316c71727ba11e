import { useState } from 'react';
import type { Case, CaseDecision, Decided } from '../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS } from '../../core/maintenance/cases/cases.js';
import { shorten } from '../../core/kernel/base/text.js';
import { ActionDialog, Confirm, type ActionDialogProps } from '../ui/dialogs.js';
import { useRequestId } from '../api/request-id.js';
import { LIVE_MS, useAction, useApi } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { Button, Choice, SelectField, TextField } from '../ui/controls.js';
import { Loaded, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { useUnsaved } from '../ui/unsaved.js';
import { Conflict, plainRefusal } from '../orientation/conflict.js';
import { OrientationText, useHead, useRevisions, type Seen } from '../orientation/revisions.js';
import { CaseStatus } from './case-status.js';
import { causeOf } from './case-words.js';

export interface Deciding {
  decision: 'select' | 'defer' | 'abandon';
  of: Case;
}

type DialogProps = { of: Case; onClose: () => void };

type ButtonsProps = { of: Case; look?: 'quiet'; onChoose: (deciding: Deciding) => void };

export function DecisionButtons({ of, look, onChoose }: ButtonsProps) {
  if (of.closedAt) return null;
  const isSelected = of.status === 'selected';
  const selectLook = look ? undefined : 'primary';
  return (
    <>
      {of.status !== 'in_progress' && (
        <>
          <Button look={isSelected ? look : selectLook} onClick={() => onChoose({ decision: 'select', of })}>
            {isSelected ? 'Select again' : 'Select'}
          </Button>
          <Button look={look} onClick={() => onChoose({ decision: 'defer', of })}>
            Defer
          </Button>
        </>
      )}
      <Button look={look} onClick={() => onChoose({ decision: 'abandon', of })}>
        Abandon
      </Button>
    </>
  );
}

export function DecisionDialog({ decision, ...props }: Deciding & DialogProps) {
  const Shown = { select: SelectCase, defer: Defer, abandon: Abandon }[decision];
  return <Shown {...props} />;
}

/** Sends a decision with the reason that is typed into `reasonField`. */
function useDeciding() {
  const [reason, setReason] = useState('');
  useUnsaved('The reason for your decision', reason.trim() !== '');
  const idFor = useRequestId();
  function decide(decision: CaseDecision): Promise<Decided> {
    const body = { ...decision, reason: reason.trim() || undefined };
    return api.post('/frontier/decisions', { body: { ...body, id: idFor(body) } });
  }
  const reasonField = (
    <TextField label="Reason (optional)" maxLength={CASE_LIMITS.textChars} value={reason} onChange={setReason} />
  );
  return { decide, reasonField };
}

type CaseDialogProps = ActionDialogProps & { of: Case; effect: string; isWaiting?: boolean };

/** Follows the case while it is open, because an attempt or the agent may change it before the person has decided. */
function CaseDialog({ of, effect, isWaiting, action, children, ...props }: CaseDialogProps) {
  const read = useApi('/cases/:id', { params: { id: of.id }, every: LIVE_MS });
  const now = read.isFetchedAfterMount ? read.data : undefined;
  const { mutate, isPending, error } = action;
  const isRefused = error instanceof ApiError && error.code === 'decision_refused';
  const hasChanged = now !== undefined && now.status !== of.status && !isPending;
  return (
    <Confirm
      {...props}
      isBusy={isPending || isWaiting}
      error={
        isRefused
          ? new Error('Nothing was changed, because the case was closed or under repair by then.')
          : plainRefusal(error)
      }
      onSubmit={() => mutate(undefined)}
    >
      <div className="stack tight">
        <Text as="p">{shorten(causeOf(of), 200)}</Text>
        <p className="muted">{effect}</p>
      </div>
      {hasChanged && (
        <Notice tone="warn" role="status" title="The case has changed since you opened this.">
          It is now: <CaseStatus of={now} />
        </Notice>
      )}
      {children}
    </Confirm>
  );
}

function SelectCase({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const [isOrienting, setOrienting] = useState(false);
  const [text, setText] = useState('');
  useUnsaved('The orientation for your jobs', isOrienting && text !== '');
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
      effect="It goes to the top of your list, so a repair is tried for it next."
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

const DEFERRALS = [
  ['1h', 'An hour'],
  ['1d', 'A day'],
  ['7d', 'A week'],
  ['30d', '30 days'],
  ['', 'Until a set time'],
] as const;

const YEAR_MS = 365 * 86_400_000;

function Defer({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const [length, setLength] = useState('1d');
  const [time, setTime] = useState('');
  const action = useAction(async () => {
    const ahead = Date.parse(time) - Date.now();
    if (!length && !(ahead > 0 && ahead <= YEAR_MS)) throw new Error('Choose a time within a year from now.');
    return decide({ decision: 'defer', case: of.id, until: length || new Date(time).toISOString() });
  }, onClose);
  return (
    <CaseDialog
      title="Defer this case"
      label="Defer"
      effect="It is set aside, and comes back by itself."
      {...{ of, action, onClose }}
    >
      <SelectField label="For how long" options={DEFERRALS} value={length} onChange={setLength} />
      {!length && (
        <TextField
          label="Comes back at"
          hint="Within a year from now."
          type="datetime-local"
          required
          value={time}
          onChange={setTime}
        />
      )}
      {reasonField}
    </CaseDialog>
  );
}

function Abandon({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const action = useAction(() => decide({ decision: 'abandon', case: of.id }), onClose);
  return (
    <CaseDialog
      title="Abandon this case?"
      label="Abandon"
      look="danger"
      effect="It is closed for good, and any attempt at it is cancelled. If the fault comes back, a new case opens."
      {...{ of, action, onClose }}
    >
      {reasonField}
    </CaseDialog>
  );
}

export function Quiet({ agents, onClose }: { agents: string[]; onClose: () => void }) {
  const { decide, reasonField } = useDeciding();
  const [choices] = useState(agents);
  const [agent, setAgent] = useState(choices[0] ?? '');
  const action = useAction(() => decide({ decision: 'quiet', agent }), onClose);
  return (
    <ActionDialog title="Put an agent's repairs on hold" label="Put on hold" action={action} onClose={onClose}>
      <p className="muted">
        Each of its cases waits until it gets new evidence or you select it. An attempt under way goes on.
      </p>
      <SelectField label="Agent" options={choices} value={agent} onChange={setAgent} />
      {reasonField}
    </ActionDialog>
  );
}
