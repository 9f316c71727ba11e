import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { spyTool, uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { obedientDesk, pay, payTool } from './helpers.js';

const groups = {
  standard: [
    { tool: 'pay', when: { amount: { gt: 500 } }, action: 'deny', reason: 'Hand it to finance.' },
    { tool: 'pay', when: { amount: { lte: 20 }, to: 'ann' }, action: 'allow' },
    { tool: 'look', when: { path: { path: 'private/**' } }, action: 'ask' },
  ],
  trusted: [{ tool: '*', action: 'allow' }],
  reader: [{ tool: 'pay', action: 'deny' }],
};
const roles = {
  member: { group: 'standard' },
  senior: { group: 'standard', groups: ['trusted'] },
  intern: { group: 'reader' },
};

async function office(agent = {}) {
  const [paying, look] = [payTool(), spyTool({ effect: 'read' })];
  const tools = { pay: paying.tool, look: look.tool, delegate: { agent: 'desk' } };
  return { paying, look, tools, ...(await obedientDesk({ tools, ...agent }, { groups, roles })) };
}

describe('policy in jobs (scripted model)', () => {
  it('allows, asks and denies by rule, judges an edit again, and explains each as it was decided', async () => {
    const { paying, look, person } = await office();
    const ann = await person();
    const id = await ann.start([pay(20), pay(501), { tool: 'look', args: { path: 'a' } }], pay(21), { tool: 'look' });

    const asked = await ann.parked(id);
    assert.deepEqual(asked.risk, { effect: 'write', irreversible: false, rule: null, overridden: null });
    const refused = await ann.answer(asked, 'approve', { args: { amount: 900 } });
    assert.deepEqual([refused.code, (await ann.parked(id)).id], ['denied_by_policy', asked.id]);
    await ann.answer(asked, 'approve', { args: { amount: 30 } });
    const unsure = await ann.parked(id);
    assert.match(unsure.reason, /standard#3 asks. Its condition on path could not be evaluated/);
    assert.deepEqual([unsure.risk.rule.text, unsure.offersAlways], ['ask look when path matches "private/**"', false]);
    await ann.answer(unsure, 'deny');

    const [, denied, , edited] = await ann.resultsOf(id);
    assert.equal(denied, 'Not run: it is not permitted: rule standard#1 denies this call. Hand it to finance.');
    assert.match(edited, /edited.*"amount":30/);
    assert.deepEqual([paying.args().map(({ amount }) => amount), look.args()], [[20, 30], [{ path: 'a' }]]);
    const { argsHash, editedArgsHash } = await ann.client.getApproval(asked.id);
    assert.ok(/^v1:\w{64}$/.test(editedArgsHash) && editedArgsHash !== argsHash && argsHash === asked.argsHash);
    const notes = (await ann.client.readLog(id)).items.filter(({ code }) => code === 'allowed_by_rule');
    assert.deepEqual(
      notes.map(({ message }) => message),
      ['pay: rule standard#2 allows this call.'],
    );

    const explain = (amount) => ann.client.explainCall({ agent: 'desk', tool: 'pay', args: { to: 'ann', amount } });
    assert.deepEqual(
      (await Promise.all([20, 501, 21].map(explain))).map(({ action, rule }) => [action, rule?.id]),
      [
        ['allow', 'standard#2'],
        ['deny', 'standard#1'],
        ['ask', undefined],
      ],
    );
  });

  it("gives an agent's group only to roles that may use it, in sub-agents too, and offers no tool that is only denied", async () => {
    const { paying, person, requests } = await office({ group: 'trusted' });
    const [senior, member, intern] = await Promise.all(['senior', 'member', 'intern'].map(person));
    const delegated = { tool: 'delegate', args: { prompt: JSON.stringify([pay(600)]) } };

    assert.deepEqual(await senior.run(pay(600), delegated), ['done', '["done"]']);
    assert.deepEqual(requests.at(-1).tools, ['pay', 'look', 'delegate']);
    const id = await member.start(delegated, pay(100));
    const asked = await member.parked(id);
    assert.equal(asked.risk.overridden.id, 'trusted#1');
    await member.answer(asked, 'deny');
    assert.match((await member.resultsOf(id))[0], /standard#1 denies/);

    const [remembered, unknown] = await intern.run([pay(1), { tool: 'other' }]);
    assert.deepEqual(requests.at(-1).tools, ['look', 'delegate']);
    assert.match(remembered, /reader#1 denies/);
    assert.match(unknown, /Your tools: look, delegate\.$/);
    assert.equal(paying.runs.length, 2);
  });

  it("runs no approved call once the user's role has lost the tool, by a change of role or by a deploy", async () => {
    const { paying, person, tools, ...lw } = await office();
    const people = await Promise.all(['member', 'senior', 'member'].map(person));
    const ids = await Promise.all(people.map((each) => each.start(pay(100))));
    const approvals = await Promise.all(people.map((each, n) => each.parked(ids[n])));

    await lw.client.updateUser(people[0].id, { role: 'intern' });
    assert.match((await people[0].answer(approvals[0], 'approve')).detail, /withdrawn. Not run: .*rule reader#1/);
    assert.match((await people[0].resultsOf(ids[0]))[0], /^Not run: it is not permitted/);

    // One is approved in time, and loses the tool only while the job is paused.
    await people[1].client.intervene(ids[1], { kind: 'pause_resume', paused: true });
    assert.equal((await people[1].answer(approvals[1], 'approve')).detail, undefined);
    await lw.worker.stop();
    const agents = { desk: { model: lw.model, instructions: 'Help.', tools } };
    await lw.work({ agents, groups, roles: { senior: { group: 'reader' } } });
    await people[1].client.intervene(ids[1], { kind: 'pause_resume', paused: false });
    assert.match((await people[1].resultsOf(ids[1]))[0], /^Not run: it is not permitted/);

    await people[2].answer(approvals[2], 'approve');
    assert.equal((await people[2].ended(ids[2])).error.code, 'unknown_role');
    assert.deepEqual(paying.runs, []);
  });

  it('refuses a denied call again with the same reason, in a sub-agent too, and asks nobody twice', async () => {
    const input = z.object({
      amount: z.number(),
      ref: z.string().default(randomUUID),
      urgent: z.boolean().default(false),
    });
    const paying = payTool({ input });
    const { person } = await obedientDesk({ tools: { pay: paying.tool, delegate: { agent: 'desk' } } });
    const ann = await person();
    const id = await ann.start(
      pay(5),
      pay(5),
      { tool: 'delegate', args: { prompt: JSON.stringify([pay(5)]) } },
      pay(6),
    );

    await ann.answer(await ann.parked(id), 'deny', { note: 'Not today.' });
    await ann.answer(await ann.parked(id), 'approve');

    const denial = 'Not run: a person denied this call.\nTheir note: Not today.';
    assert.deepEqual(await ann.resultsOf(id), [denial, denial, JSON.stringify([denial]), 'done']);
    assert.deepEqual(
      (await ann.approvals(id)).map(({ args }) => args.amount),
      [5, 6],
    );
    assert.equal(paying.runs.length, 1);
  });

  it('makes a standing rule for one user, tool and set of arguments, until it is revoked', async () => {
    const [paying, wipe] = [payTool(), spyTool({ irreversible: true })];
    const { person } = await obedientDesk(
      { tools: { pay: paying.tool, wipe: wipe.tool } },
      { groups: { default: [groups.standard[0], { tool: 'pay', when: { amount: { gt: 100 } }, action: 'ask' }] } },
    );
    const [ann, bob] = [await person(), await person()];
    const id = await ann.start(
      pay(5),
      pay(6),
      pay(501),
      pay(101),
      pay(7, { to: 'eve' }),
      pay(7, { to: 'eve' }),
      pay(8, { to: 'eve' }),
      { tool: 'wipe' },
    );

    const first = await ann.parked(id);
    assert.equal((await ann.answer(first, 'deny', { always: true })).code, 'always_not_offered');
    assert.equal((await ann.answer(first, 'approve', { always: { vary: ['amont'] } })).code, 'malformed');
    await ann.answer(first, 'approve', { always: { vary: ['amount'] } });
    await ann.answer(await ann.parked(id), 'deny');
    await ann.answer(await ann.parked(id), 'approve', { always: true });
    await ann.answer(await ann.parked(id), 'deny');
    const last = await ann.parked(id);
    assert.deepEqual(
      [last.offersAlways, (await ann.answer(last, 'approve', { always: true })).code],
      [false, 'always_not_offered'],
    );
    await ann.answer(last, 'deny');
    await ann.ended(id);

    assert.deepEqual(
      (await ann.approvals(id)).map(({ args }) => args.amount),
      [5, 101, 7, 8, undefined],
    );
    assert.deepEqual(
      paying.args().map(({ amount }) => amount),
      [5, 6, 7, 7],
    );
    const { items: rules } = await ann.client.listRules();
    assert.deepEqual(
      rules.map(({ args, vary }) => [args, vary]),
      [
        [{ to: 'eve', amount: 7 }, []],
        [{ to: 'ann' }, ['amount']],
      ],
    );
    const twice = await bob.start([pay(5), pay(50)], pay(50));
    const both = await until(async () => ((all) => all.length === 2 && all)(await bob.approvals(twice)));
    await bob.answer(
      both.find(({ args }) => args.amount === 50),
      'deny',
    );
    await bob.answer(
      both.find(({ args }) => args.amount === 5),
      'approve',
      { always: { vary: ['amount'] } },
    );
    assert.match((await bob.resultsOf(twice))[2], /a person denied/, 'a no outweighs a standing yes');
    await ann.client.revokeRule(rules[1].id);
    await ann.parked(await ann.start(pay(5)));
    assert.equal(paying.runs.length, 5);
  });

  it("stops a user's jobs, and then everyone's, at the day's cap, and shows an admin the counters", async () => {
    // An agent's spend outlives the test, so it has a name of its own.
    const capped = uniqueName('a');
    const look = spyTool({ effect: 'read' });
    const lw = await obedientDesk({ tools: { look: look.tool } });
    await lw.worker.stop();
    await lw.work({
      agents: {
        desk: {
          model: lw.model,
          instructions: 'Help.',
          tools: { look: look.tool, delegate: { agent: 'desk' }, pay: payTool().tool },
        },
        [capped]: {
          model: lw.model,
          instructions: 'Help.',
          tools: { delegate: { agent: 'desk' } },
          dailyBudget: { maxTokens: 300 },
        },
      },
      roles: { member: { dailyBudget: { maxCostUsd: 3 } } },
      prices: { 'scripted/script': { input: 10_000, output: 10_000 } },
    });
    const [ann, bob, cat] = [await lw.person(), await lw.person(), await lw.person()];

    await ann.run({ tool: 'look' });
    const stopped = await ann.ended(await ann.start({ tool: 'look' }));
    assert.deepEqual([stopped.error.code, stopped.usage.turns], ['daily_budget_spent', 1]);
    assert.match(stopped.error.message, /for the user .* maxCostUsd is spent \(3 of 3\)/);
    await lw.client.updateUser(ann.id, { dailyBudget: { maxCostUsd: 4 } });
    await ann.client.retryJob(stopped.id);
    assert.deepEqual(await ann.resultsOf(stopped.id), ['done']);

    const prompt = JSON.stringify([{ tool: 'delegate', args: { prompt: '[]' } }]);
    const ask = async (who) => who.ended((await who.client.startJob({ agent: capped, prompt })).id);
    assert.equal((await ask(bob)).status, 'completed');
    const calls = lw.requests.length;
    assert.match((await ask(cat)).error.message, /for the agent .* maxTokens is spent \(300 of 300\)/);
    assert.equal(lw.requests.length, calls);

    // A cap that is met in a sub-agent stops the whole job, a parked sibling too, and its retry carries both on.
    const delegate = (...replies) => ({ tool: 'delegate', args: { prompt: JSON.stringify(replies) } });
    const dan = await lw.person();
    const family = await dan.start([delegate(pay(1)), delegate(pay(2))]);
    const [first] = await until(async () => ((all) => all.length === 2 && all)(await dan.approvals(family)));
    await dan.answer(first, 'approve');
    assert.equal((await dan.ended(family)).error.code, 'daily_budget_spent');
    await lw.client.updateUser(dan.id, { dailyBudget: {} });
    await dan.client.retryJob(family);
    assert.deepEqual((await dan.resultsOf(family)).toSorted(), ['["Not run: the job stopped first."]', '["done"]']);

    const [{ day, ...counters }] = (await lw.client.listUsage({ user: ann.id })).items;
    const spent = { tokens: 400, costUsd: 4, parks: 0, waitMs: 0 };
    assert.deepEqual(counters, {
      user: ann.id,
      agent: 'desk',
      started: 2,
      completed: 2,
      failed: 0,
      cancelled: 0,
      ...spent,
    });
    await lw.db`update longwatch.agent_spend set day = day - 1 where agent = ${capped}`;
    assert.equal((await ask(cat)).status, 'completed', `${day} is over`);
  });
});
