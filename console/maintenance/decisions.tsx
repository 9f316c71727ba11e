import { useState } from 'react';
import type { Case } from '../../core/maintenance/cases/contracts.js';
import { ActionDialog } from '../ui/dialogs.js';
import { useAction } from '../api/hooks.js';
import { Button, SelectField, TextField } from '../ui/controls.js';
import { CaseDialog, useDeciding, type DialogProps } from './case-dialog.js';
import { SelectCase } from './select-case.js';

export interface Deciding {
  decision: 'select' | 'defer' | 'abandon';
  of: Case;
}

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
