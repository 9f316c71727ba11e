import { Gauge, Pause, Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Budget } from '../../core/kernel/jobs/budgets.js';
import type { Intervention } from '../../core/kernel/jobs/interventions.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useIntervention } from '../api/interventions.js';
import { useBudgetFields } from '../inbox/budget.js';
import { Confirm } from '../ui/dialogs.js';
import { Button, TextField } from '../ui/controls.js';
import { withTarget, isStale, Result, accepts, type Target } from './interventions.js';

/** The buttons go in the page's header, and their dialogs and outcomes below it. */
export function useControls(job: Job): { buttons: ReactNode; below: ReactNode } {
  // A dialog acts on the job as it was when the dialog opened.
  const [asking, setAsking] = useState<{ about: 'budget' | 'cancel'; seen: Job }>();
  const [reason, setReason] = useState('');
  const close = () => setAsking(undefined);
  const sender = useIntervention(job.id, close);
  const send = (command: Intervention, target: Target) => sender.send(withTarget(command, target));
  const cancel: Intervention = { kind: 'cancel', reason: reason.trim() || undefined };
  const isPaused = job.status === 'paused';
  const togglePause = () => send({ kind: 'pause_resume', paused: !isPaused }, job.target);
  const isBusy = sender.isSending || isStale(sender);

  function ask(about: 'budget' | 'cancel') {
    sender.reset();
    setAsking({ about, seen: job });
  }

  function sendAgain() {
    if (asking) setAsking({ ...asking, seen: { ...asking.seen, target: job.target } });
    if (sender.command) send(sender.command.kind === 'cancel' ? cancel : sender.command, job.target);
  }

  const buttons = (
    <>
      {accepts(job, 'pause_resume') && (
        <Button icon={isPaused ? Play : Pause} disabled={sender.isSending} onClick={togglePause}>
          {isPaused ? 'Resume' : 'Pause'}
        </Button>
      )}
      {accepts(job, 'update_budget') && (
        <Button icon={Gauge} onClick={() => ask('budget')}>
          Budget
        </Button>
      )}
      {accepts(job, 'cancel') && (
        <Button look="danger" onClick={() => ask('cancel')}>
          <X />
          Cancel
        </Button>
      )}
    </>
  );

  const result = <Result job={job} sender={sender} onAgain={sendAgain} />;
  if (!asking) return { buttons, below: result };

  const { about, seen } = asking;
  const below =
    about === 'budget' ? (
      <BudgetDialog
        isBusy={isBusy}
        onClose={close}
        budget={seen.budget}
        // After an edit, hide "Send again", which would send the old values.
        onEdit={() => isStale(sender) && sender.reset()}
        onSubmit={(totals) => send({ kind: 'update_budget', ...totals }, seen.target)}
      >
        {result}
      </BudgetDialog>
    ) : (
      <Confirm
        isBusy={isBusy}
        onClose={close}
        title="Cancel this job?"
        label="Cancel the job"
        back="Back"
        look="danger"
        onSubmit={() => send(cancel, seen.target)}
      >
        <p className="muted">Its approvals and sub-agents are cancelled too. Writes that are running will finish.</p>
        <TextField label="Reason" hint="Optional. It is kept with the job." value={reason} onChange={setReason} />
        {result}
      </Confirm>
    );
  return { buttons, below };
}

interface BudgetDialogProps {
  budget: Budget;
  isBusy: boolean;
  onEdit: () => void;
  onSubmit: (totals: Budget) => void;
  onClose: () => void;
  children: ReactNode;
}

function BudgetDialog({ budget, isBusy, onEdit, onSubmit, onClose, children }: BudgetDialogProps) {
  const { fields, totals, isChanged } = useBudgetFields(budget, { showsAll: true });
  return (
    <Confirm
      title="Change the budget"
      label="Change it"
      isBusy={isBusy || !isChanged}
      onSubmit={() => onSubmit(totals)}
      onClose={onClose}
    >
      <p className="muted">These are new totals. They hold from the next turn.</p>
      <div onChange={onEdit}>{fields}</div>
      {children}
    </Confirm>
  );
}
