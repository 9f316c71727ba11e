import { z } from 'zod';
import { afterTest } from '../support/cleanup.js';
import { call, desk, spyTool, uniqueName } from '../support/longwatch.js';

export const settings = z.object({
  limit: z.int().min(1).max(100).default(10).describe('The largest refund'),
  tone: z.enum(['plain', 'warm']).default('plain').meta({ perUser: true }),
  sign_off: z
    .string()
    .refine((text) => !text.includes('!'), 'must not shout')
    .default('Bye')
    .meta({ perUser: true }),
});
export const DEFAULTS = { limit: 10, tone: 'plain', sign_off: 'Bye' };

/** `desk` with the settings above, and a member. By default, a job makes one read, and `seen` gives the settings that it had. */
export async function tunableDesk(agent = {}, script = [call('look'), 'Done.']) {
  const look = spyTool({ effect: 'read' });
  const lw = await desk(script, { settings, ...agent, tools: { look: look.tool, ...agent.tools } });
  afterTest(() => lw.db`delete from longwatch.agent_settings`.then(() => lw.db`delete from longwatch.setting_changes`));
  const member = (await lw.client.createUser({ id: uniqueName('ann') })).id;
  let { worker } = lw;
  return {
    ...lw,
    look,
    member,
    ann: lw.client.as(member),
    set: (values) => lw.client.updateAgent('desk', { settings: values }),
    async seen(client = lw.client) {
      const { id } = await client.startJob({ agent: 'desk', prompt: 'Go.' });
      await client.waitForJob(id, { signal: AbortSignal.timeout(50_000) });
      return { job: id, values: look.runs.at(-1).ctx.settings };
    },
    async redeploy(changes) {
      await worker.stop();
      worker = await lw.deploy(changes);
    },
  };
}
