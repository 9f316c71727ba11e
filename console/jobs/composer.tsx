import { useEffect, useState } from 'react';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useIntervention } from '../api/interventions.js';
import { Button, Form } from '../ui/controls.js';
import { withTarget, isStale, Result, accepts, type Target } from './interventions.js';

type Priority = 'normal' | 'interrupt';

export function Composer({ job, onFollowUp }: { job: Job; onFollowUp?: (prompt: string) => void }) {
  // The message targets the run and attempt that were shown when the user began to type.
  const [typed, setTyped] = useState<{ text: string; target: Target }>();
  const sender = useIntervention(job.id, () => setTyped(undefined));
  const { outcome, isSending } = sender;
  const sent = sender.command?.kind === 'inject_message' ? sender.command : undefined;

  // A pending message is cleared from the box. Put it back if it is then refused.
  const refused = outcome && outcome.outcome !== 'applied' && outcome.outcome !== 'pending' ? sent : undefined;
  useEffect(() => {
    if (!refused) return;
    const target = { runId: refused.runId ?? null, attempt: refused.attempt ?? 1 };
    setTyped((now) => now ?? { text: refused.text, target });
  }, [refused]);

  const isOpen = accepts(job, 'inject_message');
  if (!isOpen && !typed) return null;
  const isDisabled = !isOpen || !typed?.text.trim() || isSending || isStale(sender);

  function send(priority: Priority, target = typed?.target) {
    if (!typed || !target) return;
    setTyped({ ...typed, target });
    sender.send(withTarget({ kind: 'inject_message', text: typed.text, priority }, target));
  }

  function type(text: string) {
    setTyped(text ? { text, target: typed?.target ?? job.target } : undefined);
    if (outcome?.outcome === 'applied' || (!text && refused)) sender.reset();
  }

  return (
    <div className="jobs-composer">
      <Form onSubmit={() => isDisabled || send('normal')}>
        <textarea
          aria-label="Message"
          placeholder="Tell the agent something"
          rows={2}
          readOnly={isSending}
          value={typed?.text ?? ''}
          onChange={({ target }) => type(target.value)}
          onKeyDown={({ key, metaKey, ctrlKey, currentTarget }) =>
            key === 'Enter' && (metaKey || ctrlKey) && currentTarget.form?.requestSubmit()
          }
        />
        {isOpen ? (
          <div className="row">
            <Button type="submit" look="primary" disabled={isDisabled}>
              Send
            </Button>
            <Button disabled={isDisabled} onClick={() => send('interrupt')}>
              Interrupt
            </Button>
            <span className="muted small">Send waits for the next turn. Interrupt cuts this one short.</span>
          </div>
        ) : (
          <div className="row">
            {onFollowUp && <Button onClick={() => onFollowUp(typed?.text ?? '')}>Follow up with this</Button>}
            <span className="muted small">The job ended before it got this.</span>
          </div>
        )}
        <Result job={job} sender={sender} onAgain={() => send(sent?.priority ?? 'normal', job.target)} />
      </Form>
    </div>
  );
}
