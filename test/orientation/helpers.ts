import { randomUUID } from 'node:crypto';
import { prepareConfig } from '../../core/features.js';
import { scriptedModel } from '../../testing/index.js';
import { publishAgents } from '../support/publish.js';
import { installation, uniqueName } from '../support/longwatch.js';

/** Orientation outlives a test, so each has an agent of its own. This one takes jobs and never runs them. */
export async function idleAgent(info = {}) {
  const lw = await installation();
  const agent = uniqueName('a');
  const agents = { [agent]: { model: scriptedModel([]), instructions: 'Help.' } };
  const config = prepareConfig({ name: lw.name, agents }, {});
  await publishAgents(lw.backend, config, [{ ...config.agents.get(agent).info, ...info }]);
  return { ...lw, agent };
}

export async function newMember(lw) {
  const { id } = await lw.client.createUser({ id: uniqueName('u') });
  return { id, ...lw.client.as(id) };
}

export function adoptionOf({ id, parent }, more = {}) {
  return { revision: id, expectedParent: parent, operationId: randomUUID(), ...more };
}

/** Stages a text and adopts it. Gives the revision's id. */
export async function orient(client, scope, text: string, { delivery = 'next_turn', ...more } = {}) {
  const revision = await client.stageOrientation({ scope, text, ...more });
  return (await client.adoptOrientation(adoptionOf(revision, { delivery }))).revision;
}
