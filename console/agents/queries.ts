import type { AgentChanges, AgentStatus } from '../../core/passes/settings.js';
import { api } from '../api/client.js';
import { useAction, useApi } from '../api/hooks.js';

export function useAgents(every?: number) {
  return useApi('/agents', { every });
}

export interface AgentProps {
  agent: AgentStatus;
}

export function useChange({ id }: AgentStatus, whose: 'mine' | 'everyone', onDone?: () => void) {
  const route = whose === 'mine' ? '/agents/:id/mine' : '/agents/:id';
  return useAction((body: AgentChanges) => api.patch(route, { params: { id }, body }), onDone);
}
