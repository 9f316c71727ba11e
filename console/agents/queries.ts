import type { Page } from '../../core/kernel/base/pages.js';
import type { AgentStatus } from '../../core/passes/settings.js';
import { useApi } from '../api/hooks.js';

export function useAgents(every?: number) {
  return useApi<Page<AgentStatus>>('/agents', { every });
}

export interface AgentProps {
  agent: AgentStatus;
}
