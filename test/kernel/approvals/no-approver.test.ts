import assert from 'node:assert/strict';
import { prepareConfig } from '../../../core/features.js';
import { listUnanswerable } from '../../../store/notifications/unanswerable-approvals.js';
import { fullDisk } from '../../investigations/disk.js';
import { uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { obedientDesk, pay, payTool } from '../access/helpers.js';

async function office(approvers: string[], config = {}) {
  const lw = await obedientDesk({ tools: { pay: payTool({ approval: { approvers } }).tool } }, config);
  const reportsOf = async ({ id }) =>
    (await lw.client.listNotifications({ limit: 100 })).items.filter(({ body }) => body.includes(id));
  return { ...lw, reportsOf, ann: await lw.person() };
}

describe('approvers that name no role', () => {
  it('is a config error where roles are set, wherever they are named', () => {
    const approval = { approvers: ['finance', 'finanse'] };
    const desk = { model: 'ollama/any', instructions: 'Help.' };
    const places = {
      'agents.desk.tools.pay.approval': { desk: { ...desk, tools: { pay: payTool({ approval }).tool } } },
      'agents.desk.tools.ask.approval': { desk: { ...desk, tools: { ask: { agent: 'desk', approval } } } },
      'agents.desk.workspace.shell.approval': { desk: { ...desk, workspace: { shell: { approval } } } },
      'agents.disk.actions.rotate.tool.approval': {
        disk: fullDisk({ actions: { rotate: { tool: { approval } } } }).playbook,
      },
      'agents.disk.review': { disk: fullDisk({ review: approval }).playbook },
    };
    const mcpServers = { bank: { command: 'bank', tools: { pay: { approval } } } };
    const configs: [string, object][] = [
      ...Object.entries(places).map(([path, agents]): [string, object] => [path, { agents }]),
      ['mcpServers.bank.tools.pay.approval', { mcpServers, agents: { desk: { ...desk, mcp: ['bank'] } } }],
    ];
    for (const [path, config] of configs) {
      assert.throws(() => prepareConfig({ ...config, roles: { finance: {} } }, {}), {
        code: 'config_invalid',
        message: `${path}.approvers: there is no role finanse. Choose from admin, finance.`,
      });
      prepareConfig(config, {});
    }
  });
});

describe('an approval that nobody can answer (scripted model)', () => {
  it("is reported to the admins and in the job's log, and can be answered once someone has the role", async () => {
    const role = uniqueName('finance');
    const { ann, reportsOf, person } = await office([role], { roles: { [role]: {}, member: {} } });
    const id = await ann.start(pay(1, { to: 'a private name' }));
    const approval = await ann.parked(id);

    const [{ kind, title, body }] = await reportsOf(approval);
    assert.deepEqual([kind, title], ['system', 'Nobody can answer an approval of desk']);
    assert.ok(body.includes(role) && !body.includes('a private name'), body);
    const { items } = await ann.client.readLog(id);
    assert.match(items.find(({ code }) => code === 'no_approver').message, new RegExp(role));

    await (await person(role)).answer(approval, 'approve');
    assert.deepEqual(await ann.resultsOf(id), ['done']);
  });

  it('is reported once, when the last who could answer loses the role or is deleted', async () => {
    const roles = [uniqueName('a'), uniqueName('b')];
    const { ann, reportsOf, person, client, db, name } = await office(roles);
    const bob = await person(roles[1]);
    const first = await ann.parked(await ann.start(pay(1)));
    assert.deepEqual(await reportsOf(first), []);
    await client.updateUser(bob.id, { role: 'member' });
    await until(async () => (await reportsOf(first))[0]);
    assert.equal((await listUnanswerable(db, name, 10)).length, 0, 'it is not due for a second report');
    assert.equal((await reportsOf(first)).length, 1);

    const cat = await person(roles[0]);
    const second = await ann.parked(await ann.start(pay(2)));
    await client.deleteUser(cat.id);
    await until(async () => (await reportsOf(second))[0]);
    assert.equal((await reportsOf(second)).length, 1);
  });
});
