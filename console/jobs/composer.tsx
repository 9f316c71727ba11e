import { useEffect, useState } from 'react';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useIntervention } from '../api/interventions.js';
import { Button, Form } from '../ui/controls.js';
import { useUnsaved } from '../ui/unsaved.js';
import { Result, accepts } from './interventions.js';
import { isLive } from './queries.js';

type Priority = 'normal' | 'interrupt';

export function Composer({ job, onFollowUp }: { job: Job; onFollowUp?: (prompt: string) => void }) {
  const [text, setText] = useState('');
  const sender = useIntervention(job.id, () => setText(''));
  const { outcome, isSending } = sender;
  const sent = sender.command?.kind === 'inject_message' ? sender.command : undefined;
  useUnsaved('your message to the job', text.trim() !== '');

  // A pending message is cleared from the box. Put it back if it is then refused.
  const refused = outcome && outcome.outcome !== 'applied' && outcome.outcome !== 'pending' ? sent : undefined;
  useEffect(() => {
    if (refused) setText((now) => now || refused.text);
  }, [refused]);

  const isOpen = accepts(job, 'inject_message');
  if (!isOpen && !text) return null;
  const isDisabled = !isOpen || !text.trim() || isSending;
  const send = (priority: Priority) => sender.send({ kind: 'inject_message', text, priority });

  function type(value: string) {
    setText(value);
    if (outcome?.outcome === 'applied' || (!value && refused)) sender.reset();
  }

  return (
    <div className="jobs-composer">
      <Form onSubmit={() => isDisabled || send('normal')}>
        <textarea
          aria-label="Message"
          placeholder="Tell the agent something"
          rows={2}
          readOnly={isSending}
          value={text}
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
            {onFollowUp && !isLive(job) && <Button onClick={() => onFollowUp(text)}>Follow up with this</Button>}
            <span className="muted small">
              {isLive(job) ? 'The job is stopping, and takes no more messages.' : 'The job ended before it got this.'}
            </span>
          </div>
        )}
        <Result job={job} sender={sender} />
      </Form>
    </div>
  );
}
