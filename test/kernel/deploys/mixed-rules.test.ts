import assert from 'node:assert/strict';
import { uniqueName } from '../../support/longwatch.js';
import { obedientDesk, pay, payTool } from '../access/helpers.js';
import { freeze, goneFor } from './helpers.js';

/** An old worker that takes every step, beside newer configs that are live but take none. */
async function oldWorker(definition = {}, config = {}, agent = {}) {
  const paying = payTool(definition);
  const lw = await obedientDesk({ tools: { pay: paying.tool }, ...agent }, config);
  const deploy = async (more, tool = {}) => {
    const desk = { model: lw.model, instructions: 'Help.', tools: { pay: { ...paying.tool, ...tool } } };
    await freeze(lw, await lw.work({ agents: { desk }, ...more }));
  };
  return { ...lw, paying, deploy };
}

const over = (limit, action) => ({ tool: 'pay', when: { amount: { gt: limit } }, action });

describe('rules while live configs differ (scripted model)', () => {
  it('are the strictest of all, from when a config starts until it has gone', async () => {
    const lw = await oldWorker({ approval: false }, { groups: { default: [over(500, 'deny')] } });
    const ann = await lw.person();
    await lw.deploy({ groups: { default: [over(700, 'allow'), over(100, 'deny'), over(10, 'ask')] } });

    const [byOld, byNew, allowed] = await ann.run([pay(800), pay(200), pay(1)]);
    assert.match(byOld, /rule default#1 denies/);
    assert.match(byNew, /rule default#2 denies/);
    assert.equal(allowed, 'done');
    const asking = await ann.start(pay(20));
    assert.equal((await ann.parked(asking)).risk.rule.id, 'default#3');

    await goneFor(lw, '2 minutes');
    await ann.answer(await ann.parked(asking), 'approve');
    await ann.ended(asking);
    assert.deepEqual(await ann.run(pay(200)), ['done']);
  });

  it('give a tool the most careful terms of its versions', async () => {
    const role = uniqueName();
    const lw = await oldWorker({ approval: false });
    const [ann, bob] = [await lw.person(), await lw.person(role)];
    await lw.deploy({}, { irreversible: true, approval: { approvers: [role] } });
    const id = await ann.start(pay(1));
    const approval = await bob.parked(id);
    assert.deepEqual([approval.approvers, approval.risk.irreversible], [[role], true]);
    assert.equal((await ann.answer(approval, 'approve')).code, 'not_an_approver');
    await bob.answer(approval, 'approve');
    assert.deepEqual(await ann.resultsOf(id), ['done']);
  });

  it('ask a person while only some configs have an approver function', async () => {
    const approver = () => 'approve';
    const lw = await oldWorker({}, {}, { approver });
    const ann = await lw.person();
    await lw.deploy({});
    assert.equal((await ann.parked(await ann.start(pay(1)))).offersAlways, false);
    assert.deepEqual(lw.paying.runs, []);
  });

  it('let a role that the deploy adds work on an old worker, and deny one that it removes', async () => {
    const [added, removed] = [uniqueName(), uniqueName()];
    const lw = await oldWorker({ approval: false }, { roles: { [removed]: {} } });
    const leaving = await lw.person(removed);
    await lw.deploy({ roles: { [added]: {} } });

    assert.deepEqual(await (await lw.person(added)).run(pay(1)), ['done']);
    assert.match((await leaving.run(pay(1)))[0], /is not in the config/);
  });
});
