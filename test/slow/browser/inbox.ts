import { z } from 'zod';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { signedIn } from './helpers.js';

/** Each job makes the call that its prompt names, and answers with the result. The inbox is a new user's, so it is empty. */
export async function inbox(agent = {}, { config = {}, ...visit } = {}) {
  const refund = spyTool({
    input: z.object({
      chargeId: z.string(),
      amount: z.number().positive().max(500).describe('In dollars'),
      method: z.enum(['card', 'credit']).default('card'),
      reason: z.string().default('Team plan was charged twice'),
    }),
    approval: { ttl: '3d', editable: ['amount', 'method', 'reason'] },
    preview: ({ amount }) => `Pays acct_1 back $${amount} of the $49 charged for Team plan.`,
  });
  const script = ({ turn, messages }) => (turn === 1 ? call(...JSON.parse(messages[0].text)) : messages.at(-1).text);
  const lw = await desk(script, { tools: { refund: refund.tool }, askUser: true, notify: true, ...agent }, config);
  const user = (await lw.client.createUser({ id: uniqueName('member-') })).id;
  const client = lw.client.as(user);
  const ask = async (tool, args) => {
    const { id } = await client.startJob({ agent: 'desk', prompt: JSON.stringify([tool, args]) });
    await client.waitForJob(id, { orParked: true });
    return id;
  };
  const output = async (id) => (await client.waitForJob(id)).output;
  return { lw, client, refund, ask, output, ...(await signedIn(lw, { user, ...visit })) };
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });
