// What an ACP agent can do, in Longwatch's terms.
import type { AgentCapabilities, ToolKind } from '@agentclientprotocol/sdk';
import type { HarnessTool } from '../../core/harnesses/definitions.js';
import type { InterventionKind } from '../../core/kernel/jobs/interventions.js';
import { ACP_LIMITS } from './limits.js';

/** Every agent can ask for permission, be cancelled, and take another prompt. */
export const COMMON_CAPABILITIES: InterventionKind[] = [
  'inject_message',
  'cancel',
  'update_budget',
  'respond_to_approval',
];

/** How the agent opens a session that another process began, if it can. */
export function restoreMethod({ loadSession, sessionCapabilities }: AgentCapabilities) {
  if (loadSession) return 'session/load';
  return sessionCapabilities?.resume ? 'session/resume' : undefined;
}

/** A pause stops the agent's process. */
export function capabilitiesOf(agent: AgentCapabilities): InterventionKind[] {
  return restoreMethod(agent) ? [...COMMON_CAPABILITIES, 'pause_resume'] : COMMON_CAPABILITIES;
}

const KINDS: Record<ToolKind, HarnessTool> = {
  read: { description: 'The agent reads a file or other data.', effect: 'read' },
  search: { description: 'The agent searches for something.', effect: 'read' },
  think: { description: 'The agent plans, or starts a sub-agent.', effect: 'read' },
  edit: { description: 'The agent changes a file.' },
  delete: { description: 'The agent deletes a file or other data.' },
  move: { description: 'The agent moves or renames a file.' },
  execute: { description: 'The agent runs a command.' },
  fetch: { description: 'The agent fetches something from outside.', untrusted: true },
  switch_mode: { description: 'The agent changes its mode, which may change what it asks about.' },
  other: { description: 'The agent uses another of its tools.' },
};

export function toolOf(kind: string): string {
  return `harness_${kind}`;
}

/** Even a read needs approval, because the agent's own settings told it to ask. */
export const OWN_TOOLS: Record<string, HarnessTool> = Object.fromEntries(
  Object.entries(KINDS).map(([kind, terms]) => [
    toolOf(kind),
    { ...terms, approval: true, timeout: ACP_LIMITS.toolTimeout },
  ]),
);
