import { Gauge, Pause, Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Budget, Spend } from '../../core/kernel/jobs/budgets.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useIntervention } from '../api/interventions.js';
import { useBudgetFields } from '../inbox/budget.js';
import { Confirm } from '../ui/dialogs.js';
import { Button, TextField } from '../ui/controls.js';
import { Result, accepts } from './interventions.js';

/** The buttons go in the page's header, and their dialogs and outcomes below it. */
export function useControls(job: Job): { buttons: ReactNode; below: ReactNode } {
  // The budget dialog shows the limits as they were when it opened.
  const [asking, setAsking] = useState<{ about: 'budget' | 'cancel'; seen: Job }>();
  const [reason, setReason] = useState('');
  const close = () => setAsking(undefined);
  const sender = useIntervention(job.id, close);
  const { send, isSending: isBusy } = sender;
  // A pause or resume that waits for a worker counts, so that the button can undo it.
  const waiting = job.pendingInterventions.findLast(({ kind }) => kind === 'pause_resume');
  const isPaused = waiting?.paused ?? job.status === 'paused';
  const togglePause = () => send({ kind: 'pause_resume', paused: !isPaused });

  function ask(about: 'budget' | 'cancel') {
    sender.reset();
    setAsking({ about, seen: job });
  }

  const buttons = (
    <>
      {accepts(job, 'pause_resume') && (
        <Button icon={isPaused ? Play : Pause} disabled={isBusy} onClick={togglePause}>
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

  const result = <Result job={job} sender={sender} />;
  if (!asking) return { buttons, below: result };

  const { about, seen } = asking;
  const below =
    about === 'budget' ? (
      <BudgetDialog
        isBusy={isBusy}
        onClose={close}
        budget={seen.budget}
        spent={job.usage}
        onSubmit={(totals) => send({ kind: 'update_budget', ...totals })}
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
        onSubmit={() => send({ kind: 'cancel', reason: reason.trim() || undefined })}
      >
        <p className="muted">
          Its approvals and sub-agents are cancelled too. A change that it is already making will finish first.
        </p>
        <TextField label="Reason" hint="Optional. It is kept with the job." value={reason} onChange={setReason} />
        {result}
      </Confirm>
    );
  return { buttons, below };
}

interface BudgetDialogProps {
  budget: Budget;
  spent: Spend;
  isBusy: boolean;
  onSubmit: (totals: Budget) => void;
  onClose: () => void;
  children: ReactNode;
}

function BudgetDialog({ budget, spent, isBusy, onSubmit, onClose, children }: BudgetDialogProps) {
  const { fields, totals, isChanged } = useBudgetFields(budget, { showsAll: true, spent });
  return (
    <Confirm
      title="Change the budget"
      label="Change it"
      isBusy={isBusy || !isChanged}
      onSubmit={() => onSubmit(totals)}
      onClose={onClose}
    >
      <p className="muted">These are new totals. They hold from the next turn.</p>
      {fields}
      {children}
    </Confirm>
  );
}
