import { useState } from 'react';
import type { Case, CaseDecision, Decided } from '../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS } from '../../core/maintenance/cases/cases.js';
import { shorten } from '../../core/kernel/base/text.js';
import { ActionDialog } from '../ui/dialogs.js';
import { useRequestId } from '../api/request-id.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { Button, Choice, SelectField, TextField } from '../ui/controls.js';
import { Text } from '../ui/text.js';
import { OrientationText, ReviseDialog, useRevisions } from '../orientation/revisions.js';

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

function Cause({ of, children }: { of: Case; children: string }) {
  return (
    <div className="stack tight">
      <Text as="p">{shorten(of.cause, 200)}</Text>
      <p className="muted">{children}</p>
    </div>
  );
}

function SelectCase({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const [isOrienting, setOrienting] = useState(false);
  const [text, setText] = useState('');
  const revising = useRevisions({ kind: 'user', agent: of.agent });
  const action = useAction(() => {
    const decision = { decision: 'select', case: of.id } as const;
    if (!isOrienting) return decide(decision);
    return revising.revise({ text, mode: 'repair' }, (orientation) => decide({ ...decision, orientation }));
  }, onClose);
  const isReady = revising.isReady || !isOrienting;
  return (
    <ReviseDialog title="Select this case" label="Select" revising={{ ...revising, isReady }} {...{ action, onClose }}>
      <Cause of={of}>It goes first on your frontier, and the agent's maintainers wake.</Cause>
      {reasonField}
      <Choice checked={isOrienting} onChange={({ target }) => setOrienting(target.checked)}>
        Also orient the agent for my jobs
      </Choice>
      {isOrienting && (
        <OrientationText
          value={text}
          onChange={setText}
          hint={revising.live ? `It replaces yours: “${shorten(revising.live.text, 200)}”` : undefined}
        />
      )}
    </ReviseDialog>
  );
}

const DEFERRALS = [
  ['1h', 'An hour'],
  ['1d', 'A day'],
  ['7d', 'A week'],
  ['30d', '30 days'],
  ['', 'Until a set time'],
] as const;

function Defer({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const [length, setLength] = useState('1d');
  const [time, setTime] = useState('');
  const action = useAction(
    async () => decide({ decision: 'defer', case: of.id, until: length || new Date(time).toISOString() }),
    onClose,
  );
  return (
    <ActionDialog title="Defer this case" label="Defer" action={action} onClose={onClose}>
      <Cause of={of}>It is set aside, and comes back by itself.</Cause>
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
    </ActionDialog>
  );
}

function Abandon({ of, onClose }: DialogProps) {
  const { decide, reasonField } = useDeciding();
  const action = useAction(() => decide({ decision: 'abandon', case: of.id }), onClose);
  return (
    <ActionDialog title="Abandon this case?" label="Abandon" look="danger" action={action} onClose={onClose}>
      <Cause of={of}>
        It is closed for good, and any attempt at it is cancelled. If the fault comes back, a new case opens.
      </Cause>
      {reasonField}
    </ActionDialog>
  );
}

export function Quiet({ agents, onClose }: { agents: string[]; onClose: () => void }) {
  const { decide, reasonField } = useDeciding();
  const [choices] = useState(agents);
  const [agent, setAgent] = useState(choices[0] ?? '');
  const action = useAction(() => decide({ decision: 'quiet', agent }), onClose);
  return (
    <ActionDialog title="Quiet an agent" label="Quiet" action={action} onClose={onClose}>
      <p className="muted">
        None of its cases is ready until it gets new evidence or you select it. An attempt under way goes on.
      </p>
      <SelectField label="Agent" options={choices} value={agent} onChange={setAgent} />
      {reasonField}
    </ActionDialog>
  );
}
