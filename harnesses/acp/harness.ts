import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { defineHarness, type Harness, type HarnessEvents } from '../../core/harnesses/definitions.js';
import { LongwatchError, tryOr } from '../../core/kernel/base/errors.js';
import { parseOptions } from '../../core/kernel/base/validation.js';
import type { Conversation } from './conversation.js';
import { ACP_LIMITS } from './limits.js';
import { COMMON_CAPABILITIES, OWN_TOOLS } from './terms.js';
import { optionsSchema, type AcpOptions } from './options.js';

const SDK = '@agentclientprotocol/sdk';

/** A harness for an agent that speaks the Agent Client Protocol. It gates only what the agent asks permission for. */
export function acp(options: AcpOptions): Harness {
  parseOptions('acp', optionsSchema, options);
  if (!tryOr(() => createRequire(import.meta.url).resolve(SDK), undefined))
    throw new LongwatchError('config_invalid', `acp() needs the package ${SDK}. Run \`npm install ${SDK}\`.`);
  const launch = { ...options, cwd: resolve(options.cwd ?? '.') };

  return defineHarness({
    capabilities: COMMON_CAPABILITIES,
    hold: options.hold,
    ownTools: OWN_TOOLS,
    async run(host) {
      const early: HarnessEvents['inject_message'][] = [];
      let conversation: Conversation | undefined;
      host.on('inject_message', (message) => (conversation ? conversation.onMessage(message) : early.push(message)));
      // A cancel waits for a running write, but an agent's command may never end.
      host.on('cancel', () => setTimeout(() => host.restart(), ACP_LIMITS.lastCallMs).unref());
      // Loaded only here, because it imports the SDK.
      conversation = new (await import('./conversation.js')).Conversation(host, launch);
      for (const message of early) conversation.onMessage(message);
      return conversation.run();
    },
  });
}
