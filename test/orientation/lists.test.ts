import assert from 'node:assert/strict';
import { adoptionOf, idleAgent, orient } from './helpers.js';

describe('listing orientation', () => {
  it('lists staged revisions apart, and pages adopted ones in the order of their adoption', async () => {
    const { client, agent } = await idleAgent();
    const scope = { kind: 'user', agent } as const;
    const early = await client.stageOrientation({ scope, text: 'Staged first, adopted last.' });
    const waiting = await client.stageOrientation({ scope, text: 'Never adopted.' });
    const middle = await orient(client, scope, 'Adopted first.');
    await client.adoptOrientation(adoptionOf(early, { expectedParent: middle }));

    const ids = ({ items }) => items.map(({ id }) => id);
    assert.deepEqual(ids(await client.listOrientations({ ...scope, state: 'staged' })), [waiting.id]);
    const first = await client.listOrientations({ ...scope, state: 'adopted', limit: 1 });
    const second = await client.listOrientations({ ...scope, state: 'adopted', limit: 1, cursor: first.next });
    assert.deepEqual([ids(first), ids(second), second.next], [[early.id], [middle], null]);
  });
});
