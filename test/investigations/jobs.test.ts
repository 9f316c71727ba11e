import assert from 'node:assert/strict';
import { stepFormatter } from '../../cli/investigations/log-view.js';
import { logViewer } from '../../cli/kernel/jobs/views.js';
import { logEntrySchema } from '../../core/features.js';
import { accountOf } from '../../core/investigations/wording/account.js';
import { uniqueName } from '../support/longwatch.js';
import { hastyServers } from '../support/servers.js';
import { gate, until } from '../support/until.js';
import { fullDisk } from './disk.js';
import { investigator, reasonFor, receiptsOf, UNGATED } from './helpers.js';

describe('investigations as jobs', () => {
  it('diagnoses, waits for approval of the remedy, verifies it, and explains each step', async () => {
    const lw = await investigator();
    const id = await lw.investigate();
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.kind, approval.tool, approval.args], ['tool_call', 'rotate', { host: 'web-1' }]);
    assert.deepEqual(lw.runs, ['usage', 'checkLogs']);

    await lw.answer(approval, 'approve');
    const job = await lw.ended(id);

    assert.deepEqual(lw.runs, ['usage', 'checkLogs', 'rotate', 'usage']);
    assert.deepEqual([job.kind, job.status, job.usage.turns], ['investigation', 'completed', 0]);
    assert.deepEqual([job.output.stop, job.output.summary], ['objective_complete', 'Mended: Logs fill the disk']);
    assert.equal((await lw.temporal.workflow.getHandle(id).describe()).type, 'investigation');
    const log = await lw.log(id);
    for (const entry of log) logEntrySchema.parse(entry);
    const shown = log.map(logViewer([stepFormatter])).join('\n');
    // 0.4 × 0.9 against 0.5 × 0.1 and 0.1 × 0.1.
    assert.match(
      shown,
      /Chose “check logs”, to test “Logs fill the disk”[^]*believed +Logs fill the disk: 86% likely\n +Core dumps fill the disk: 12% likely\n +not chosen +Check dumps: /,
    );
    assert.match(shown, /What to do +Someone needs to approve or deny its request to run “rotate”/);
    const last = shown.split('\n').slice(-4);
    Object.values(accountOf(job, log)).forEach((text, at) => assert.ok(last[at].endsWith(text), last[at]));
    assert.doesNotMatch(
      log
        .slice(-3)
        .map(logViewer([stepFormatter]))
        .join('\n'),
      /Suspected/,
    );

    const payloads = JSON.stringify(await lw.history(id), (_, value) =>
      value?.metadata && value.data ? Buffer.from(value.data, 'base64').toString() : value,
    );
    assert.match(payloads, /checkLogs/);
    assert.doesNotMatch(payloads, /web-1|logGb|rotated/);
  });

  it('advertises only the interventions that make sense, and takes those', async () => {
    const held = gate();
    let looks = 0;
    const run = async () => (looks++, await held.opened, { used: 97, growing: true });
    const lw = await investigator({ actions: { usage: { tool: { run } } } });
    const id = await lw.investigate();
    await until(() => looks);
    const send = async (command) => (await lw.client.intervene(id, command)).outcome;

    assert.deepEqual((await lw.client.getJob(id)).capabilities, ['cancel', 'pause_resume', 'respond_to_approval']);
    assert.equal(await send({ kind: 'inject_message', text: 'Hurry.' }), 'capability_not_supported');
    assert.equal(await send({ kind: 'update_budget', maxTurns: 9 }), 'capability_not_supported');
    assert.equal(await send({ kind: 'pause_resume', paused: true }), 'applied');
    held.open();
    await until(async () => (await lw.log(id, 'tool_result')).length);
    assert.equal(await send({ kind: 'pause_resume', paused: false }), 'applied');
    await lw.parked(id);
    assert.equal(await send({ kind: 'cancel' }), 'applied');

    assert.equal((await lw.ended(id)).status, 'cancelled');
    assert.deepEqual(lw.runs, ['checkLogs']);
    const log = await lw.log(id);
    const resumed = log.findLastIndex(({ kind }) => kind === 'pause_resume');
    assert.equal(log.slice(0, resumed).filter(({ type }) => type === 'step').length, 1);
    assert.deepEqual((await receiptsOf(lw, id)).at(-1).command, { type: 'halt', stop: 'cancelled' });
    await assert.rejects(lw.client.startJob({ agent: 'disk', from: { job: id } }), { code: 'invalid_request' });
  });

  it('asks for a review, and resumes if it is approved or halts if it is not', async () => {
    const adapt = [{ on: 'success', of: 'checkLogs', do: 'ask_person', reason: 'Are these logs needed?' }];
    const lw = await investigator(
      { adapt, actions: UNGATED },
      { groups: { default: [{ tool: 'longwatch_*', action: 'deny' }] } },
    );
    const [yes, no] = [await lw.investigate('a'), await lw.investigate('b')];
    const [[toApprove], [toDeny]] = [await lw.parked(yes), await lw.parked(no)];
    assert.equal(toApprove.kind, 'review');
    assert.deepEqual(toApprove.args, {
      subject: 'a',
      action: 'checkLogs',
      reason: 'Are these logs needed?',
      believed: '“Logs fill the disk” is confirmed',
    });
    assert.equal((await lw.answer(toApprove, 'approve', { args: { action: 'rotate' } })).code, 'invalid_edit');
    assert.equal((await lw.answer(toApprove, 'approve', { always: true })).code, 'always_not_offered');

    await lw.answer(toApprove, 'approve');
    await lw.answer(toDeny, 'deny');

    assert.deepEqual(
      [(await lw.ended(yes)).output.stop, (await lw.ended(no)).output.stop],
      ['objective_complete', 'review_refused'],
    );
    assert.equal(lw.runs.filter((name) => name === 'rotate').length, 1);
  });

  it('runs an action over the risk ceiling only after a review, and its own approval too', async () => {
    const adapt = [{ on: 'success', of: 'checkLogs', do: 'schedule', action: 'rotate' }];
    const lw = await investigator({ adapt, limits: { maxRisk: 0.2 } });
    const id = await lw.investigate();
    for (const kind of ['review', 'tool_call']) {
      const [approval] = await lw.parked(id);
      assert.deepEqual([approval.kind, lw.runs.includes('rotate')], [kind, false]);
      await lw.answer(approval, 'approve');
    }
    assert.equal((await lw.ended(id)).output.actions.rotate, 'success');
  });

  it('plans around what policy denies, and goes on after a denial', async () => {
    const rules = [
      { tool: 'checkLogs', when: { host: 'secret' }, action: 'deny' },
      { tool: 'checkDumps', action: 'deny' },
    ];
    const lw = await investigator({}, { groups: { default: rules } });
    const [secret, plain] = [await lw.investigate('secret'), await lw.investigate()];
    await lw.answer((await lw.parked(plain))[0], 'deny');

    const { output } = await lw.ended(secret);
    assert.deepEqual([output.stop, output.actions.checkLogs], ['no_eligible_action', 'blocked']);
    assert.equal(reasonFor(await receiptsOf(lw, secret), 'checkDumps'), 'denied_by_policy');
    assert.equal((await lw.ended(plain)).output.summary, 'Confirmed: Logs fill the disk');
    assert.deepEqual(
      lw.runs.toSorted((a, b) => a.localeCompare(b)),
      ['checkLogs', 'usage', 'usage'],
    );
  });

  it('does not run an approved action that the host has suppressed meanwhile', async () => {
    const suppressed = [];
    const lw = await investigator({ suppress: () => suppressed });
    const id = await lw.investigate();
    const [approval] = await lw.parked(id);
    suppressed.push('rotate');
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).output.summary, 'Confirmed: Logs fill the disk');
    assert.equal(lw.runs.includes('rotate'), false);
    assert.equal(reasonFor(await receiptsOf(lw, id), 'rotate'), 'suppressed');
  });

  it('plans again when evidence expires before a call begins, but runs what a person has approved', async () => {
    const held = gate();
    const preview = async () => (await held.opened, 'It would look.');
    const lw = await investigator({
      actions: { usage: { ttl: '1h' }, checkLogs: { tool: { approval: true, preview } } },
    });
    const id = await lw.investigate();
    const age = () => lw.db`
      update longwatch.investigations set state = regexp_replace(state::text, '"expiresAt":\\d+', '"expiresAt":1', 'g')::json
      where job_id = ${id}`;
    await until(async () => (await lw.log(id, 'tool_call')).length === 2);
    await age();
    held.open();
    await lw.approve(id);
    const [approval] = await until(async () => (await lw.parked(id))[0].tool === 'rotate' && lw.parked(id));
    await age();
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).output.actions.rotate, 'success');
    assert.deepEqual(lw.runs, ['usage', 'usage', 'checkLogs', 'rotate', 'usage']);
    assert.match((await lw.log(id, 'tool_result'))[1].text, /^Not run: evidence that it was planned on has expired/);
  });

  it('waits on a timer before it retries a throttled action', async () => {
    const lw = await investigator({ adapt: [{ on: 'blocked', do: 'retry', wait: '400ms' }], actions: UNGATED });
    lw.failOnce('usage');
    const id = await lw.investigate();

    assert.equal((await lw.ended(id)).output.stop, 'objective_complete');
    const [, throttled, again] = await lw.log(id, 'step');
    assert.deepEqual([throttled.command, again.command.action], [{ type: 'replan', waitMs: 400 }, 'usage']);
    assert.ok(Date.parse(again.at) >= Date.parse((await lw.log(id, 'tool_result'))[0].at) + 400);
  });

  it('never repeats a write that may have run, and probes instead', async () => {
    let writes = 0;
    const tool = { approval: false, timeout: '20ms', run: () => (writes++, new Promise(() => {})) };
    const adapt = [{ on: 'confirmed_negative', of: 'rotate', do: 'retry', wait: '0s' }];
    const lw = await investigator({ adapt, actions: { rotate: { tool } } });
    const id = await lw.investigate();
    const [approval] = await lw.parked(id);
    assert.equal(approval.kind, 'unknown_outcome');
    await lw.answer(approval, 'deny');

    assert.deepEqual([(await lw.ended(id)).output.actions.rotate, writes], ['confirmed_negative', 1]);
    assert.equal(reasonFor(await receiptsOf(lw, id), 'rotate'), 'may_have_run');
  });

  it('suppresses a remedy that keeps not helping, for that subject and user, until that has faded', async () => {
    const lw = await investigator({
      experience: { after: 2 },
      actions: { rotate: { tool: { approval: false, run: () => 'no use' } } },
    });
    const subject = uniqueName();
    const tried = async (prompt = subject, client = lw.client) => {
      const { id } = await client.startJob({ agent: 'disk', prompt });
      return 'rotate' in (await client.waitForJob(id)).output.actions;
    };
    const other = await lw.client.createUser({ id: uniqueName('u') });

    assert.deepEqual([await tried(), await tried()], [true, true]);
    assert.deepEqual(await Promise.all([tried(), tried(uniqueName()), tried(subject, lw.client.as(other.id))]), [
      false,
      true,
      true,
    ]);
    await lw.db`update longwatch.experience set at = at - interval '7 days'`;
    assert.equal(await tried(), true);
  });

  it('fails with the cause when the playbook is at fault, keeps its reasoning, and goes on at a retry', async () => {
    let broken = 'given';
    const or = (name, value) => (broken === name ? assert.fail(`${name} is broken`) : value);
    const lw = await investigator({
      given: () => or('given', { used: 95 }),
      suppress: () => or('suppress', []),
      summarize: () => or('summarize', 'Done.'),
      actions: { ...UNGATED, usage: { args: () => or('args', { host: 'web-1' }) } },
    });
    const id = await lw.investigate();
    const failures = [];
    for (const next of ['suppress', 'args', 'summarize', 'none']) {
      const { code, message } = (await lw.ended(id)).error;
      failures.push([code, message.includes(`${broken} is broken`)]);
      broken = next;
      await lw.client.retryJob(id);
    }

    assert.deepEqual(
      failures.map(([code]) => code),
      ['playbook_failed', 'playbook_failed', 'planning_failed', 'playbook_failed'],
    );
    assert.ok(failures.every(([, isNamed]) => isNamed));
    assert.equal((await lw.ended(id)).output.summary, 'Done.');
    const [first] = await receiptsOf(lw, id);
    assert.deepEqual([first.evidence[0].value, first.command.type], [95, 'replan']);
    assert.equal((await lw.ended(await lw.investigate('x'.repeat(501)))).error.code, 'invalid_subject');
  });

  it('takes no result of the wrong type for evidence', async () => {
    const lw = await investigator({ actions: { usage: { tool: { run: () => ({ used: '97\0' }) } } } });
    const id = await lw.investigate('web\0\ud83d');

    const { output } = await lw.ended(id);
    assert.deepEqual([output.stop, output.facts], ['no_eligible_action', {}]);
    assert.match(
      (await lw.log(id, 'progress'))[0].message,
      /the result of usage is not evidence: used: .*expected number/,
    );
  });

  it('runs no approved action whose case claims more than a deploy now lets it', async () => {
    const lw = await investigator({ actions: { checkLogs: { tool: { approval: true } } } });
    const id = await lw.investigate();
    const [approval] = await lw.parked(id);
    await lw.worker.stop();
    const narrowed = fullDisk({ actions: { checkLogs: { verifies: [], tool: { approval: true } } } });
    await lw.deploy(narrowed.playbook);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).error.code, 'case_overclaims');
    assert.deepEqual(narrowed.runs, []);
  });

  it('parks at its working time, and carries on over continue-as-new', async () => {
    const run = async () => (await new Promise((resolve) => setTimeout(resolve, 5)), { logGb: 80 });
    const lw = await investigator(
      { budget: { maxWorkTime: '1ms' }, actions: { checkLogs: { tool: { run } } } },
      {},
      hastyServers,
    );
    const id = await lw.investigate();
    const [budget] = await lw.parked(id);
    assert.equal(budget.kind, 'budget');
    await lw.client.intervene(id, { kind: 'update_budget', maxWorkTime: '1h' });
    await lw.approve(id);

    const job = await lw.ended(id);
    assert.equal(job.output.summary, 'Mended: Logs fill the disk');
    assert.notEqual(job.target.runId, budget.target.runId);
    assert.equal((await lw.temporal.workflow.getHandle(id).describe()).type, 'investigation');
  });
});
