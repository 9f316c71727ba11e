import { fingerprintConfig } from '../../../core/kernel/agents/config-fingerprints.js';
import { describeTool } from '../../../core/kernel/agents/config-tools.js';
import type { ReadyConfig } from '../../../core/kernel/agents/config.js';
import { digest } from '../../../core/kernel/base/ids.js';
import type { Services } from '../base/services.js';
import { agentTools } from '../calls/tools.js';

const digests = new WeakMap<ReadyConfig, string>();

/** A digest of everything in the config that can withdraw an approval. The source code of functions is left out. */
export function configDigest(services: Services): string {
  const { config } = services;
  const known = digests.get(config);
  if (known) return known;

  const parts = Object.entries(fingerprintConfig(config, 'program').parts).map(([path, { data }]) => [path, data]);
  // The fingerprint does not see the tools that Longwatch or an environment gives an agent.
  const tools = [...config.agents.values()].map((agent) => agentTools(services, agent).map(describeTool));
  const made = digest([parts, tools]);
  digests.set(config, made);
  return made;
}
