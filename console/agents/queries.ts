import type { AgentStatus } from '../../core/passes/settings.js';
import { useApi } from '../api/hooks.js';

export function useAgents(every?: number) {
  return useApi('/agents', { every });
}

export interface AgentProps {
  agent: AgentStatus;
}
