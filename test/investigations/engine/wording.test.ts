import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { z } from 'zod';
import { labelsFor } from '../../../core/investigations/labels.js';
import { reportOn } from '../../../core/investigations/reports.js';
import { accountOf, isDefaultSummary } from '../../../core/investigations/wording/account.js';
import { namesIn } from '../../../core/investigations/wording/names.js';
import { inWords } from '../../../core/investigations/wording/phrases.js';
import { detailsOf, titleOf } from '../../../core/investigations/wording/steps.js';
import { check } from '../../support/properties.js';
import { fullDisk } from '../disk.js';
import { investigate } from './helpers.js';
import { runOfSeed, seeds } from './random.js';

const RESULTS = { ok: 'ok', failed: 'error', refused: 'denied', unknown: 'unknown' };
const RUNNING = { status: 'running', output: null, error: null };

/** The entries that a worker logs around one step of the engine. */
function entriesFor(playbook, before, input, receipt) {
  const { command } = receipt;
  const status = input.type === 'withdrawn' ? 'skipped' : RESULTS[input.call];
  return [
    ...(status && before?.action && before.type !== 'await_review'
      ? [{ type: 'tool_result', tool: before.action, status }]
      : []),
    { type: 'step', ...receipt, labels: labelsFor(playbook, 'db', receipt) },
    ...(command.action && command.type !== 'await_review' ? [{ type: 'tool_call', tool: command.action }] : []),
  ];
}

function finished(playbook, state) {
  if (state.stop === 'cancelled') return { ...RUNNING, status: 'cancelled' };
  return { status: 'completed', output: reportOn(playbook, state, state.stop), error: null };
}

const unlabelled = (log) => log.map(({ labels: _labels, ...entry }) => entry);

/** Runs the full-disk playbook, giving each call the next of `answers`, until it stops or they run out. */
function disk(answers, changes = {}) {
  const host = investigate(fullDisk(changes).playbook);
  const log = [];
  const send = host.send.bind(host);
  host.send = (input) => {
    const before = host.last?.command;
    const receipt = send(input);
    log.push(...entriesFor(host.playbook, before, input, receipt));
    return receipt;
  };
  for (const answer of [...answers, undefined]) {
    while (host.state.phase === 'ready') host.plan();
    if (answer === 'cancel') host.send({ type: 'cancel' });
    else if (typeof answer === 'boolean') host.review(answer);
    else if (answer) host.answer(answer);
  }
  const job = host.state.stop ? finished(host.playbook, host.state) : RUNNING;
  if (host.state.stop) log.push({ type: 'end' });
  return { job, log, ...accountOf(job, log) };
}

const FULL = { used: 97, growing: true };
const LOGS = [FULL, { logGb: 80 }];
const asked = (kind, status = 'pending') => ({ type: 'approval', approvalId: 'a', kind, tool: 'rotate', status });

describe("an investigation's account", () => {
  it('says what was suspected, seen and concluded, and what to do', () => {
    const { job, log } = disk([...LOGS, {}, { used: 40, growing: false }]);
    assert.deepEqual(accountOf(job, log), {
      suspected: 'Looking at db, it suspected “Logs fill the disk” and “Core dumps fill the disk”.',
      seen: 'The checks showed: log gb was 80; used was 97; growing was true; later: used was 40.',
      concluded: 'It confirmed “Logs fill the disk”, and ran the fix, which a later check showed to have worked.',
      toDo: 'Nothing more is needed.',
    });
    assert.deepEqual(accountOf(job, unlabelled(log)), accountOf(job, log));
  });

  const review = { adapt: [{ on: 'success', of: 'usage', do: 'ask_person' }] };
  const ENDINGS: [string, Parameters<typeof disk>, concluded: RegExp, toDo: RegExp][] = [
    ['is running', [[FULL]], /^Nothing is confirmed so far; it has yet to settle “Logs/, /^Nothing for now/],
    ['is running its fix', [LOGS], /the fix is under way\.$/, /^Nothing for now/],
    ['found nothing', [[{ used: 3, growing: false }]], /^It found none of the problems/, /^Nothing, unless/],
    [
      'ruled everything out',
      [[FULL, { logGb: 1 }, { dumps: 0 }]],
      /^It found none .*ruled out “Logs/,
      /^Nothing, unless/,
    ],
    [
      'has no fix',
      [[FULL, { logGb: 1 }, { dumps: 2 }]],
      /“Core dumps fill the disk”, but ran no fix\.$/,
      /deal with “Core/,
    ],
    [
      'may not run its fix',
      [LOGS, { limits: { maxRisk: 0 } }],
      /did not run the fix, because it is riskier/,
      /deal with “Logs/,
    ],
    ['was denied its fix', [[...LOGS, 'refused']], /but the fix was denied\.$/, /by hand, or run .* allow the fix/],
    ['had its fix fail', [[...LOGS, 'failed']], /but the fix failed\.$/, /find out why the fix/],
    ['lost track of its fix', [[...LOGS, 'unknown', 'failed']], /not known whether the fix ran/, /took effect, before/],
    ['ran a fix that did not help', [[...LOGS, {}, FULL]], /still there afterwards\.$/, /another way to fix/],
    ['could not check its fix', [[...LOGS, {}, 'failed']], /no check has shown that it worked/, /check that the fix/],
    [
      'never checks its fix',
      [
        [...LOGS, { used: 40 }],
        {
          actions: { rotate: { active: undefined, reveals: ['used'], passive: { success: { fact: 'used', lt: 90 } } } },
        },
      ],
      /reported success but was not checked afterwards/,
      /check that the fix/,
    ],
    [
      'could not look',
      [['failed']],
      /^It reached no conclusion; .*nothing more that it could try/,
      /why “usage” could not be done/,
    ],
    [
      'was told to finish after a failed check',
      [['failed'], { adapt: [{ on: 'blocked', do: 'complete' }] }],
      /^It reached no conclusion/,
      /why “usage”/,
    ],
    [
      'is inconclusive',
      [[FULL, {}, {}]],
      /^It reached no conclusion; it neither confirmed nor ruled out/,
      /check “Logs.* by hand/,
    ],
    ['ran out of budget', [[FULL], { limits: { maxCost: 2 } }], /because it ran out of budget\.$/, /budget raised/],
    ['ran out of steps', [[FULL], { limits: { maxCycles: 1 } }], /its limit on steps\.$/, /limit on steps raised/],
    ['ran out of tries', [[FULL], { limits: { maxTransitions: 1 } }], /its limit on tries\.$/, /gave no answer/],
    [
      'was halted by a rule',
      [[FULL], { adapt: [{ on: 'success', do: 'halt' }] }],
      /playbook says to stop/,
      /result that it stopped on/,
    ],
    [
      'was refused at a review',
      [[FULL, false], review],
      /not given permission to go on\.$/,
      /if you still want an answer/,
    ],
    ['was cancelled', [[FULL, 'cancel']], /because it was cancelled\.$/, /if you still want an answer/],
    [
      'was cancelled during its fix',
      [[...LOGS, 'cancel']],
      /not known whether the fix ran; .*cancelled/,
      /took effect/,
    ],
  ];
  for (const [how, run, concluded, toDo] of ENDINGS) {
    it(`is true of one that ${how}`, () => {
      const account = disk(...run);
      assert.match(account.concluded, concluded);
      assert.match(account.toDo, toDo);
      if (account.job.output)
        assert.equal(accountOf(account.job, unlabelled(account.log)).concluded, account.concluded);
    });
  }

  it('says what a job that waits is waiting for, and what became of the request', () => {
    const { log } = disk(LOGS);
    const after = (status, ...entries) => accountOf({ ...RUNNING, status }, [...log, ...entries]);
    assert.match(after('waiting', asked('tool_call')).concluded, /the fix is waiting for approval/);
    assert.match(after('waiting', asked('tool_call')).toDo, /approve or deny its request to run “rotate”/);
    assert.match(after('waiting', asked('unknown_outcome')).toDo, /whether “rotate” took effect/);
    assert.match(after('waiting', { ...asked('review'), tool: 'longwatch_review' }).toDo, /whether it may go on/);
    assert.match(after('waiting', { ...asked('budget'), tool: null }).toDo, /raise its budget/);
    assert.match(after('paused').toDo, /^Resume it/);
    const cancelling = { ...RUNNING, pendingInterventions: [{ kind: 'cancel' }] };
    assert.match(accountOf(cancelling, [...log, asked('tool_call')]).toDo, /it is stopping/);
    assert.match(after('running', asked('tool_call'), asked('tool_call', 'expired')).concluded, /nobody approved/);
    const cancelled = after('cancelled', asked('tool_call'), asked('tool_call', 'cancelled'), { type: 'end' });
    assert.match(cancelled.concluded, /but ran no fix; it stopped because it was cancelled/);
  });

  it('says why a job failed and what to do, even before the first step, and forgets that after a retry', () => {
    const failed = (code) => accountOf({ ...RUNNING, status: 'failed', error: { code } }, [{ type: 'end' }]);
    assert.deepEqual(failed('playbook_failed'), {
      suspected: 'It suspected nothing.',
      seen: 'Nothing was measured.',
      concluded: 'It reached no conclusion; an error stopped it before the end.',
      toDo: 'Have someone correct the cause of the error, then retry the job.',
    });
    for (const [code, concluded, toDo] of [
      ['budget_spent', /because it ran out of budget/, /^Have its budget raised/],
      ['parent_budget_spent', /the job that called it ran out/, /retry that job/],
      ['daily_budget_spent', /a daily spending limit was reached/, /^Retry the job once the limit has reset/],
      ['user_disabled', /an admin disabled the user/, /^Retry the job once that user is enabled/],
    ]) {
      assert.match(failed(code).concluded, concluded);
      assert.match(failed(code).toDo, toDo);
    }
    assert.match(accountOf(RUNNING, [{ type: 'end' }]).toDo, /still working/);
  });

  it("uses a fact's description, text and advice, and names in words where there is no description", () => {
    const { playbook } = fullDisk();
    const facts = { ...playbook.facts, used: z.number().describe('The percentage in use.'), dumps: z.any() };
    const hypotheses = { ...playbook.hypotheses, dumps: { ...playbook.hypotheses.dumps, description: '' } };
    const checkDumps = { passive: { success: { fact: 'dumps', exists: true } } };
    const dumps = { files: [{ text: 'core.1 takes\n9 GB', advice: 'Delete it.' }, { text: 'core.2' }] };

    const { seen, toDo } = disk([FULL, { logGb: 1 }, { dumps }], { facts, hypotheses, actions: { checkDumps } });

    assert.match(seen, /^The checks showed: core.1 takes 9 GB \(and 1 more\); The percentage in use was 97/);
    assert.equal(toDo, 'For “Dumps”, its check advises: Delete it.');
    assert.deepEqual(['check_logs', 'pingDNSServer', 'a-b'].map(inWords), ['check logs', 'ping DNS server', 'a b']);
  });

  it("writes numbers in the reader's locale", () => {
    const script = `
      import { describeEvidence } from '${new URL('../../../dist/core/investigations/wording/evidence.js', import.meta.url)}';
      console.log(describeEvidence({ fact: 'size', value: 12345.5 }, { fact: String }));`;
    const options = { env: { LC_ALL: 'de_DE.UTF-8' }, encoding: 'utf8' } as const;
    assert.equal(execFileSync(process.execPath, ['--input-type=module', '-e', script], options), 'size was 12.345,5\n');
  });

  it("tells the default summary from a playbook's own", () => {
    const { output } = disk([FULL], { limits: { maxCost: 2 } }).job;
    assert.equal(isDefaultSummary(output.summary, output), true);
    assert.equal(isDefaultSummary('Confirmed: the logs take 80 GB', output), false);
  });

  describe('of any playbook, at any step, with or without labels', () => {
    const JARGON =
      /undefined|null|NaN|\[object|“”|\w_\w|[a-z][A-Z]|\be\d+\b|\b(bits?|gain|utility|posterior|prior|receipt|hypothes[ie]s|probe|passive|dormant|displaced|mend(s|ed)?|eligible|verdict)\b/;

    function moments(seed) {
      const { playbook, steps } = runOfSeed(seed);
      const log = [];
      return steps.flatMap(({ input, receipt, state }, at) => {
        log.push(
          ...entriesFor(playbook, steps[at - 1]?.command, input, receipt),
          ...(state.stop ? [{ type: 'end' }] : []),
        );
        const job = state.stop ? finished(playbook, state) : RUNNING;
        return [[...log], unlabelled(log)].map((entries) => ({ job, entries, receipt, steps: steps.slice(0, at + 1) }));
      });
    }
    const always = (holds) =>
      check(
        fc.property(seeds, (seed) => moments(seed).forEach(holds)),
        300,
      );

    it('has four sentences and steps without an engine term or a gap', () =>
      always(({ job, entries }) => {
        const sentences = Object.values(accountOf(job, entries));
        for (const text of sentences) assert.match(text, /^[A-Z“].+\.$/);
        const step = entries.findLast(({ type }) => type === 'step');
        const names = namesIn([step]);
        const texts = [sentences, titleOf(step, names, String), Object.values(detailsOf(step, names))];
        assert.doesNotMatch(texts.flat(3).filter(Boolean).join('\n'), JARGON);
      }));

    it('claims no more than the engine settled', () =>
      always(({ job, entries, receipt, steps }) => {
        const { concluded, toDo } = accountOf(job, entries);
        const has = (...standings) => receipt.beliefs.some(({ standing }) => standings.includes(standing));
        const wasProbed = steps.some(
          ({ receipt: { verification: v } }) => v?.stage === 'active' && v.outcome === 'success',
        );
        assert.equal(/it confirmed/i.test(concluded), has('confirmed', 'mended'), concluded);
        if (/it ruled out/.test(concluded)) assert.ok(has('rejected'), concluded);
        if (/to have worked/.test(concluded)) assert.ok(has('mended') && wasProbed, concluded);
        if (/^Nothing(,| more)/.test(toDo))
          assert.ok(job.output.stop === 'objective_complete' && !has('open', 'confirmed'), concluded);
      }));
  });
});
