import { useRef } from 'react';
import type { Intervention } from '../../core/kernel/jobs/interventions.js';
import { useAction, useApi } from './hooks.js';
import { api } from './client.js';
import { newRequestId } from './request-id.js';

/** Sends commands to a job, and follows a `pending` one until a worker has answered. */
export function useIntervention(jobId: string, onApplied?: () => void) {
  // A command that got no response keeps its id, so that a retry is applied only once.
  const unanswered = useRef<{ body: string; id: string }>(undefined);
  const action = useAction(
    async (command: Intervention) => {
      const body = JSON.stringify(command);
      const id = unanswered.current?.body === body ? unanswered.current.id : newRequestId();
      unanswered.current = { body, id };
      const answer = await api.post('/jobs/:id/interventions', { params: { id: jobId }, body: { ...command, id } });
      unanswered.current = undefined;
      return answer;
    },
    ({ outcome }) => (outcome === 'applied' || outcome === 'pending') && onApplied?.(),
  );
  const sent = action.data;
  const later = useApi('/jobs/:id/interventions/:interventionId', {
    params: { id: jobId, interventionId: sent?.id ?? '' },
    enabled: sent?.outcome === 'pending',
    every: 1000,
  });
  const outcome = sent?.outcome === 'pending' ? (later.data ?? sent) : sent;
  return {
    send: action.mutate,
    reset: action.reset,
    isSending: action.isPending,
    command: action.variables,
    error: action.error,
    outcome,
  };
}
