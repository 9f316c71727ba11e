import { installation } from '../support/longwatch.js';
import { fullDisk } from './disk.js';

/** An installation whose playbook `disk` looks at a full disk, with a worker running in this process. */
export async function investigator(changes = {}, config = {}, on = undefined) {
  const lw = await installation(on);
  const host = fullDisk(changes);
  const deploy = (playbook = host.playbook) => lw.work({ ...config, agents: { disk: playbook, ...config.agents } });
  const investigate = async (prompt = 'web-1') => (await lw.client.startJob({ agent: 'disk', prompt })).id;
  /** Approves whatever is asked next. */
  const approve = async (id) => lw.answer((await lw.parked(id))[0], 'approve');
  return { ...lw, ...host, deploy, investigate, approve, worker: await deploy() };
}

export const UNGATED = { rotate: { tool: { approval: false } } };

export async function receiptsOf(lw, id) {
  return (await lw.log(id, 'step')).map(({ seq: _seq, at: _at, ...receipt }) => receipt);
}

export function reasonFor(receipts, action) {
  return receipts.findLast(({ passedOver }) => passedOver?.length).passedOver.find((each) => each.action === action)
    ?.reason;
}
