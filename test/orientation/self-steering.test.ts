import assert from 'node:assert/strict';
import { offeredTools } from '../../activities/checks/offered-tools.js';
import { createFeatures } from '../../activities/features.js';
import { stageTool } from '../../activities/orientation/tools.js';
import { prepareConfig } from '../../core/features.js';
import { stageOrientation } from '../../store/orientation/orientation.js';
import { compare } from '../checks/helpers.js';
import { strictProvider, wireCall } from '../kernel/models/strict-provider.js';
import { MODELS } from '../kernel/models/wire.js';
import { call, installation, recordingModel, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { delegate, READ, together } from '../untrusted/helpers.js';
import { adoptionOf, orient } from './helpers.js';
import { adopt, CURRENT, PAY, selfSteering, stage, steering } from './steering-helpers.js';

const offersTo = async (client, agent) =>
  (await client.listNotifications({ limit: 100 })).items.filter((each) => each.agent === agent && each.orientation);

describe('self-steering (scripted model)', () => {
  it("orients its own job with nobody asked, and reaches no other job, not even its fork or its sub-agent's", async () => {
    const lw = await selfSteering({ unattended: 'deny' });
    const { user } = lw;

    const job = await user.run(stage('job', 'OWN', { mode: 'form' }), adopt(), CURRENT, delegate());

    const [staged, { receipt }, current] = await user.results(job.id);
    assert.deepEqual(receipt.actor, { user: user.id, jobId: job.id, byAgent: true });
    assert.deepEqual([receipt.revision, receipt.parent, receipt.position], [staged.revision, null, 1]);
    assert.deepEqual(current.job, {
      head: staged.revision,
      live: { revision: staged.revision, mode: 'form', writtenBy: 'an agent', text: 'OWN' },
      staged: [],
    });
    const sent = lw.requests.map(({ instructions }) => /An agent wrote[^]*OWN/.test(instructions));
    assert.deepEqual(sent, [false, false, true, true, false, true]);
    assert.deepEqual((await user.listApprovals({ job: job.id })).items, []);
    assert.deepEqual(lw.requests.at(-1).tools, lw.requests[0].tools);

    const prompt = JSON.stringify([adopt({ revision: staged.revision })]);
    const fork = await user.ended((await user.startJob({ agent: lw.agent, from: { job: job.id }, prompt })).id);
    assert.match((await user.results(fork.id)).at(-1), /unknown_orientation: this job did not stage/);
    assert.equal(lw.told(), 'Help.');
  });

  it('gives the tools only to an agent that opts in', async () => {
    const lw = await selfSteering({ selfSteering: undefined });
    await lw.user.run();
    assert.doesNotMatch(JSON.stringify(lw.requests[0].tools), /orientation/);
  });

  it('keeps what a job adopted when the job is retried', async () => {
    const { model, requests } = recordingModel((request) => {
      if (requests.length === 3) throw Object.assign(new Error('no good'), { statusCode: 400 });
      return steering(request);
    });
    const { user } = await selfSteering({ model });
    const { id, status } = await user.run(stage('job', 'OWN'), adopt());

    await user.retryJob(id);

    assert.deepEqual([status, (await user.ended(id)).status], ['failed', 'completed']);
    assert.match(requests[3].instructions, /OWN/);
  });

  it("offers its tools in a check's trial, which has no database, and replays their results", async () => {
    const { model, requests, results } = recordingModel([stage('agent', 'ALL'), 'Done.']);
    const expect = { calls: ['orientation_stage'] };
    const checks = {
      cases: [{ name: 'it', prompt: 'Go.', results: { orientation_stage: 'Replayed.' }, expect }],
      repeats: 1,
    };
    const config = prepareConfig(
      { agents: { desk: { model, instructions: 'Help.', selfSteering: true, checks } } },
      {},
    );
    const agent = config.agents.get('desk');
    const tools = await offeredTools({ config, env: {}, warn: assert.fail, createFeatures }, agent);

    const { trials } = await compare(agent, { tools, candidate: agent.release });

    assert.deepEqual(requests[0].tools, ['orientation_current', 'orientation_stage', 'orientation_adopt']);
    assert.deepEqual([[...trials.values()][0].passed, results()[0].text], [true, 'Replayed.']);
  });

  it('checks the parent, gives a repeated operation its first receipt, and acts once for a call that runs again', async () => {
    const lw = await selfSteering();
    const { user } = lw;
    const once = adopt({ operationId: 'first' });

    const job = await user.run(stage('job', 'ONE'), once, once, stage('job', 'TWO', { parent: null }), adopt(), once);

    const [staged, first, again, , stale, reused] = await user.results(job.id);
    assert.deepEqual(again, first);
    assert.match(stale, new RegExp(`orientation_conflict: .* is at ${staged.revision}, and you expected none`));
    assert.match(reused, /request_conflict/);
    assert.match(lw.told(), /ONE/);

    const [{ callId, args }] = (await user.readLog(job.id)).items.filter(({ type }) => type === 'tool_call');
    const rerun = await stageTool(lw.db).definition.run(args, { jobId: job.id, idempotencyKey: callId });
    assert.deepEqual(JSON.parse(rerun), staged);
    assert.equal((await user.listOrientations({ kind: 'job', job: job.id })).items.length, 2);
  });

  it('asks its user about their later jobs, with the whole text, whatever would allow it', async () => {
    const consulted = [];
    const lw = await selfSteering(
      { approver: (approval) => (consulted.push(approval), 'approve') },
      { groups: { default: [{ tool: '*', action: 'allow' }] } },
    );
    const { user, agent } = lw;
    const scope = { kind: 'user', agent };
    await orient(user, scope, 'MINE\n'.repeat(1600));
    const text = 'Line\n'.repeat(1599) + 'LAST.';

    const id = await user.start(stage('user', 'NO'), adopt(), stage('user', text), adopt());
    await user.answer(await user.asked(id), 'deny');
    const approval = await user.asked(id);

    assert.ok(approval.preview.text.endsWith(`situate:\n${text}`));
    assert.match(approval.preview.text, /which a person wrote:\n> MINE/);
    assert.deepEqual([approval.approvers, consulted], [null, []]);
    assert.equal((await user.answer(approval, 'approve', { always: true })).code, 'always_not_offered');
    assert.equal((await user.answer(approval, 'approve', { args: { revision: 'ori_x' } })).code, 'invalid_edit');
    assert.equal((await lw.admin.answer(approval, 'approve')).outcome, 'stale_target');
    assert.match(lw.told(), /MINE/);
    await user.answer(approval, 'approve');
    await user.ended(id);

    assert.deepEqual((await user.results(id)).at(-1).receipt.actor, { user: user.id, jobId: id, byAgent: true });
    await user.run();
    assert.match(lw.told(), /An agent wrote this orientation for your work for this user[^]*LAST/);
    await (await lw.member()).run();
    assert.equal(lw.told(), 'Help.');
  });

  it('does not ask again about a revision that was denied, whatever the other arguments', async () => {
    const { user } = await selfSteering();
    const id = await user.start(
      stage('user', 'NO'),
      adopt(),
      adopt({ operationId: 'again' }),
      adopt({ expectedParent: null }),
    );

    await user.answer(await user.asked(id), 'deny');
    await user.ended(id);

    const [, denial, ...later] = await user.results(id);
    assert.match(denial, /a person denied/);
    assert.deepEqual(later, [denial, denial]);
    assert.equal((await user.listApprovals({ job: id })).items.length, 1);
  });

  it("drops ended jobs' oldest drafts to make room, and never holds back a text that is adopted with a case", async () => {
    const lw = await selfSteering({ maintenance: { frontier: true } });
    const { user, agent } = lw;
    const scope = { kind: 'user', agent };
    const fill = async (id, count) => {
      const job = { id, agent, userId: user.id };
      for (let at = 0; at < count; at++)
        await lw.db.begin((sql) => stageOrientation(sql, { scope, text: 'x' }, { job }));
    };
    const stored = async () =>
      (await lw.db`select id from longwatch.orientations where author_user = ${user.id}`).length;
    const mine = await user.stageOrientation({ scope, text: 'Mine.' });
    const ended = await user.run(call('report_discrepancy', { summary: 'Odd.' }), stage('user', 'OLD'));
    const [, old] = await user.results(ended.id);
    const [{ id: caseId }] = (await user.listCases()).items;
    const selection = { case: caseId, reason: 'Now.', text: 'Look.', expectedParent: null };
    const unfinished = [await user.start(call('select_with_orientation', selection))];
    while (unfinished.length < 5) unfinished.push(await user.start(PAY));

    for (const id of unfinished) await fill(id, 20);

    await assert.rejects(user.getOrientation(old.revision), { code: 'unknown_orientation' });
    assert.match(
      (await user.results((await user.run(stage('user', 'NEW'))).id))[0],
      /limit_reached: .* unfinished jobs/,
    );

    await user.answer(await user.asked(unfinished[0]), 'approve');
    await user.ended(unfinished[0]);
    assert.match(lw.told(), /Look\./);

    assert.equal((await user.results((await user.run(stage('user', 'NEW'))).id))[0].status, 'staged');
    // The jobs' drafts, the adopted text and the user's own draft.
    assert.equal(await stored(), 100 + 2);
    assert.equal((await user.getOrientation(mine.id)).text, 'Mine.');
    for (const id of unfinished.slice(1)) await user.answer(await user.asked(id), 'deny');
  });

  it('does not adopt over a text that the user set while it waited, nor ask about one that is out of date', async () => {
    const lw = await selfSteering();
    const { user, agent } = lw;
    const id = await user.start(stage('user', 'AGENT'), adopt(), adopt());
    const approval = await user.asked(id);
    await orient(user, { kind: 'user', agent }, 'MINE');

    assert.equal((await user.answer(approval, 'approve')).code, 'withdrawn');
    await user.ended(id);

    for (const result of (await user.results(id)).slice(1)) assert.match(result, /orientation_conflict/);
    assert.equal((await user.listApprovals({ job: id })).items.length, 1);
    assert.deepEqual(lw.told().match(/MINE|AGENT/g), ['MINE']);
  });

  for (const [what, text] of [
    ['replaces what a person set', 'MINE'],
    ['undoes that a person cleared it', ''],
  ])
    it(`asks in its own job before it ${what}`, async () => {
      const lw = await selfSteering();
      const { user } = lw;
      const id = await user.start(PAY, stage('job', 'AGENT'), adopt({ delivery: 'stored_only' }));
      const payment = await user.asked(id);
      await orient(user, { kind: 'job', job: id }, text);
      await user.answer(payment, 'approve');

      const approval = await user.asked(id);
      assert.deepEqual([approval.tool, approval.offersAlways], ['orientation_adopt', false]);
      await user.answer(approval, 'deny');
      await user.ended(id);
      assert.doesNotMatch(lw.told(), /AGENT/);
    });

  it("neither reads nor adopts what a person or another job has staged, and cannot name another's scope", async () => {
    const lw = await selfSteering();
    const { user, agent } = lw;
    const draft = await user.stageOrientation({ scope: { kind: 'user', agent }, text: 'DRAFT' });
    const [other] = await user.results((await user.run(stage('user', 'DRAFT'))).id);

    const job = await user.run(
      adopt({ revision: draft.id }),
      adopt({ revision: other.revision }),
      stage({ kind: 'user', agent, user: 'admin' }, 'x'),
      stage('job', 'x', { parent: draft.id }),
      CURRENT,
    );

    const [persons, jobs, scope, parent, current] = await user.results(job.id);
    for (const result of [persons, jobs, parent]) assert.match(result, /unknown_orientation/);
    assert.match(scope, /Not run.*scope/);
    assert.deepEqual(current.user, { head: null, live: null, staged: [] });
    const actor = { job: { id: job.id, agent, userId: user.id } };
    const staging = lw.db.begin((sql) =>
      stageOrientation(sql, { scope: { kind: 'agent', agent: lw.helper }, text: 'x' }, actor),
    );
    await assert.rejects(staging, { code: 'forbidden' });
  });

  it("only offers a text for everyone, even in an admin's job, and the admins adopt or decline it", async () => {
    const lw = await selfSteering({}, { groups: { default: [{ tool: '*', action: 'allow' }] } });
    const { user, admin, agent } = lw;
    const [declined] = await admin.results((await admin.run(stage('agent', 'FIRST'), adopt())).id);
    const job = await user.run(stage('agent', 'SECOND'), adopt());
    const [offer, tried] = await user.results(job.id);

    assert.deepEqual([offer.status, tried.status, lw.told()], ['offered', 'offered', 'Help.']);
    const notices = await offersTo(admin, agent);
    assert.deepEqual(
      notices.map(({ orientation, resolution }) => [orientation, resolution]),
      [offer, declined].map(({ revision }) => [revision, null]),
    );
    assert.doesNotMatch(JSON.stringify(notices), new RegExp(`SECOND|${user.id}|${job.id}`));
    const revision = await admin.getOrientation(offer.revision);
    assert.deepEqual(revision.author, { user: user.id, jobId: null, byAgent: true });
    await assert.rejects(user.adoptOrientation(adoptionOf(revision)), { code: 'forbidden' });

    await admin.discardOrientation(declined.revision);
    assert.deepEqual((await admin.adoptOrientation(adoptionOf(revision))).actor, { user: 'admin', jobId: null });
    for (const { resolution } of await offersTo(admin, agent)) assert.match(resolution, /adopted, declined/);
    await (await lw.member()).run();
    assert.match(lw.told(), /An agent wrote this orientation for all your work[^]*SECOND/);
  });

  it('limits the size of a text, the offers that wait, and what one job stages', async () => {
    const { user, admin, agent } = await selfSteering();
    const times = (count, scope) => together(...Array.from({ length: count }, (_, at) => stage(scope, `Text ${at}`)));

    const job = await user.run(stage('job', 'x'.repeat(8001)), times(4, 'agent'), times(9, 'job'), times(9, 'job'));

    const refused = (await user.results(job.id)).filter((result) => typeof result === 'string');
    assert.equal(refused.length, 3);
    for (const [at, why] of [/8,?000/, /limit_reached: 3 offers/, /limit_reached: a job may stage 20/].entries())
      assert.match(refused[at], why);
    assert.equal((await offersTo(admin, agent)).length, 3);
  });

  it('is held to rules that ask or deny', async () => {
    const rules = [
      { tool: 'orientation_stage', when: { scope: 'agent' }, action: 'deny' },
      { tool: 'orientation_adopt', action: 'ask' },
    ];
    const { user, admin, agent } = await selfSteering({}, { groups: { default: rules } });
    const id = await user.start(stage('agent', 'ALL'), stage('job', 'OWN'), adopt(), stage('user', 'LATER'), adopt());

    const own = await user.asked(id);
    assert.match(own.preview.text, /in this job[^]*OWN$/);
    const always = { vary: ['revision', 'expectedParent', 'operationId'] };
    assert.equal((await user.answer(own, 'approve', { always })).outcome, 'applied');

    assert.match((await user.asked(id)).preview.text, /LATER$/);
    assert.deepEqual(await offersTo(admin, agent), []);
  });

  it("lets a sub-agent steer its own agent, and asks the top job's user", async () => {
    const lw = await selfSteering();
    const { user } = lw;
    // The sub-agent's script is inside its parent's, which must not fill in the revision.
    const prompt = JSON.stringify([stage('user', 'SUB'), adopt()]).replace('$', '\\u0024');
    const id = await user.start(call('helper', { prompt }));

    await user.answer(await until(async () => (await user.listApprovals({ status: 'pending' })).items[0]), 'approve');
    await user.ended(id);

    assert.equal(lw.told(), 'Help.');
    assert.notEqual((await user.listOrientations({ kind: 'user', agent: lw.helper })).live, null);
  });

  it("deletes a deleted user's waiting offers, and keeps the one that was adopted, with its mark", async () => {
    const lw = await selfSteering();
    const { user, admin, agent } = lw;
    const [, kept] = await user.results((await user.run(READ, stage('agent', 'KEPT'), stage('agent', 'GONE'))).id);
    await admin.adoptOrientation(adoptionOf(await admin.getOrientation(kept.revision)));

    await admin.deleteUser(user.id);

    const { items } = await admin.listOrientations({ kind: 'agent', agent });
    assert.deepEqual(
      items.map(({ text, untrusted }) => [text, untrusted]),
      [['KEPT', [`a job of ${agent}`]]],
    );
    for (const { resolution } of await offersTo(admin, agent)) assert.notEqual(resolution, null);
  });

  it("only appends to a job's requests, but for the one turn after it adopts a new text", async () => {
    const staged = ({ results }) => [...JSON.stringify(results).matchAll(/staged\W+revision\W+(\w+)/g)].at(-1)?.[1];
    const steps = [
      () => ['orientation_current', {}],
      () => ['orientation_stage', { scope: 'agent', text: 'ALL' }],
      () => ['orientation_stage', { text: 'OWN' }],
      (request) => ['orientation_adopt', { revision: staged(request) }],
      () => ['orientation_current', {}],
    ];
    const server = await strictProvider((request) =>
      steps[request.n] ? wireCall(request, ...steps[request.n](request)) : { text: 'Done.' },
    );
    const [lw, agent] = [await installation(), uniqueName('a')];
    const definition = { model: MODELS.anthropic, instructions: 'Help.', selfSteering: true };
    await lw.work({ agents: { [agent]: definition } }, server.env);

    const job = await lw.ended((await lw.client.startJob({ agent, prompt: 'Go.' })).id);

    assert.deepEqual([job.output, server.refusals], ['Done.', []]);
    const kept = server.requests.map(
      ({ body }) => body.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'thinking').length,
    );
    assert.deepEqual(kept, [0, 1, 2, 3, 0, 1]);
  });
});
