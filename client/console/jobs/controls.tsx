import { Gauge, Pause, Play, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Intervention } from '../../../core/interventions.js';
import type { Job } from '../../../core/jobs.js';
import { useIntervention } from '../api/interventions.js';
import { BudgetForm } from '../inbox/budget.js';
import { Button, Dialog, Field, Form } from '../ui/controls.js';
import { aimed, isStale, Result, takes, type Target } from './steering.js';

/** The buttons go in the page's header, and their dialogs and outcomes below it. */
export function useControls(job: Job): { buttons: ReactNode; below: ReactNode } {
  // A dialog is about the job as it was when the dialog opened.
  const [asking, setAsking] = useState<{ about: 'budget' | 'cancel'; seen: Job }>();
  const [reason, setReason] = useState('');
  const close = () => setAsking(undefined);
  const sender = useIntervention(job.id, close);
  const send = (command: Intervention, target: Target) => sender.send(aimed(command, target));
  const cancel: Intervention = { kind: 'cancel', reason: reason.trim() || undefined };
  const isPaused = job.status === 'paused';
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
      {takes(job, 'pause_resume') && (
        <Button
          disabled={sender.isSending}
          onClick={() => send({ kind: 'pause_resume', paused: !isPaused }, job.target)}
        >
          {isPaused ? <Play /> : <Pause />}
          {isPaused ? 'Resume' : 'Pause'}
        </Button>
      )}
      {takes(job, 'update_budget') && (
        <Button onClick={() => ask('budget')}>
          <Gauge />
          Budget
        </Button>
      )}
      {takes(job, 'cancel') && (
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
  const back = (
    <Button look="quiet" onClick={close}>
      Back
    </Button>
  );
  const below = (
    <Dialog title={about === 'budget' ? 'Change the budget' : 'Cancel this job?'} onClose={close}>
      {about === 'budget' ? (
        <>
          <p className="muted">These are new totals. They hold from the next turn.</p>
          {/* After an edit, what was refused is no longer what would be sent again. */}
          <div onChange={() => isStale(sender) && sender.reset()}>
            <BudgetForm
              budget={seen.budget}
              showsAll
              label="Change it"
              isBusy={isBusy}
              onSubmit={(totals) => send({ kind: 'update_budget', ...totals }, seen.target)}
            >
              {back}
            </BudgetForm>
          </div>
        </>
      ) : (
        <Form onSubmit={() => isBusy || send(cancel, seen.target)}>
          <p className="muted">Its approvals and sub-agents are cancelled too. Writes that are running will finish.</p>
          <Field label="Reason" hint="Optional. It is kept with the job.">
            {(props) => <input {...props} value={reason} onChange={({ target }) => setReason(target.value)} />}
          </Field>
          <div className="row answers">
            <Button type="submit" look="danger" disabled={isBusy}>
              Cancel the job
            </Button>
            {back}
          </div>
        </Form>
      )}
      {result}
    </Dialog>
  );
  return { buttons, below };
}
