import { useState } from 'react';
import { useLocation } from 'wouter';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { newRequestId } from '../api/request-id.js';
import { path } from '../ui/links.js';
import { ActionDialog } from '../ui/dialogs.js';
import { TextAreaField } from '../ui/controls.js';

/** With no turn, it is a follow-up. */
export interface Fork {
  turn?: number;
  prompt?: string;
}

export function ForkDialog({ job, turn, prompt = '', onClose }: Fork & { job: Job; onClose: () => void }) {
  const [, navigate] = useLocation();
  // The same text sent twice starts one job.
  const [{ text, requestId }, setTyped] = useState(() => ({ text: prompt, requestId: newRequestId() }));
  const body = { agent: job.agent, prompt: text.trim() ? text : undefined, requestId, from: { job: job.id, turn } };
  const start = useAction(
    () => api.post('/jobs', { body }),
    ({ id }) => navigate(path`/jobs/${id}`),
  );
  const title = turn ? `Fork after turn ${turn}` : 'Follow up';
  return (
    <ActionDialog title={title} label="Start the job" action={start} onClose={onClose}>
      <p className="muted">
        A new job goes on from {turn ? 'there' : 'the end of this one'}, with its own budget. Nothing that was done is
        done again.
      </p>
      <TextAreaField
        label="Prompt"
        hint="Optional."
        rows={3}
        value={text}
        onChange={(value) => setTyped({ text: value, requestId: newRequestId() })}
      />
    </ActionDialog>
  );
}
