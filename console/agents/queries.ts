import type { AgentChanges, AgentStatus } from '../../core/passes/settings.js';
import { api } from '../api/client.js';
import { useAction } from '../api/hooks.js';

export interface AgentProps {
  agent: AgentStatus;
}

export function useChange({ id }: AgentStatus, whose: 'mine' | 'everyone', onDone?: () => void) {
  const route = whose === 'mine' ? '/agents/:id/mine' : '/agents/:id';
  return useAction((body: AgentChanges) => api.patch(route, { params: { id }, body }), onDone);
}
