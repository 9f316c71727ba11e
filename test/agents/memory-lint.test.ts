import assert from 'node:assert/strict';
import { memoryLint } from '../../agents/index.js';
import { afterTest } from '../support/cleanup.js';
import { installation, recordingModel } from '../support/longwatch.js';
import { sharedServers } from '../support/servers.js';
import { until } from '../support/until.js';
import { brief, clearSharedNotes, linter, toFiles, writer } from '../notes/helpers.js';

function setClock(time: string) {
  const { now } = Date;
  afterTest(() => (Date.now = now));
  Date.now = () => Date.parse(time);
}

const OFFICES = { index: '[[a]] [[b]]', a: 'The office is in Oslo.', b: '# Travel\n\nThe office is in Rome.' };
const CLASH = { kind: 'contradiction', path: 'a.md', line: 1, other: { path: 'B', line: 3 }, reason: 'Two cities.' };

describe('memory-lint (scripted model)', () => {
  it('has work only when there are notes and they have changed, and tells of each finding once', async () => {
    const ada = await writer();
    const lint = Object.assign(linter(ada), { hasModel: false });
    assert.equal(await lint.hasWork(), false);
    await ada.writeNote({ path: 'index', text: '[[a]] [[b]]' });
    assert.equal(await lint.hasWork(), true);

    const first = await lint.pass();
    assert.deepEqual([first.text, first.notifications.length, await lint.hasWork()], [null, 1, false]);
    assert.match(first.notifications[0].body, /^index.md:1: dead index entry: a\n/);

    await ada.writeNote({ path: 'index', text: 'Moved down.\n[[a]]' });
    assert.equal(await lint.hasWork(), true);
    assert.deepEqual((await lint.pass()).notifications, []);

    await ada.writeNote({ path: 'c', text: '' });
    const { findings, notifications } = await lint.pass();
    assert.deepEqual(brief(findings), ['c.md orphan', 'index.md:2 dead_index_entry']);
    assert.deepEqual(
      findings.map(({ isNew }) => isNew),
      [true, false],
    );
    assert.equal(notifications[0].title, '1 new finding in your notes');

    lint.hasModel = true;
    assert.equal(await lint.hasWork(), true, 'a model that comes later has the notes to read');
  });

  it('drops what the model says of a note or a line that it was not given', async () => {
    const lint = linter(await writer(OFFICES));
    const wrong = [{ path: 'c.md' }, { line: 9 }, { other: null }, { other: { path: 'b.md', line: 2 } }];

    const { findings, counters } = await lint.pass({
      findings: [...wrong.map((bad) => ({ ...CLASH, ...bad })), CLASH],
    });

    assert.deepEqual(brief(findings), ['a.md:1 contradiction']);
    assert.deepEqual([findings[0].related, findings[0].detail, counters.discarded], [['b.md'], 'Two cities.', 4]);
    assert.equal(await lint.hasWork(), false);
  });

  it("keeps a model's finding until its line changes or the model lets it pass, and never tells it twice", async () => {
    const ada = await writer(OFFICES);
    const lint = linter(ada);
    const write = (path: string, text: string) => ada.writeNote({ path, text });
    await lint.pass({ findings: [CLASH] });

    await write('index', '[[b]] [[a]]');
    assert.deepEqual(brief((await lint.pass()).findings), ['a.md:1 contradiction']);
    await write('a', `${OFFICES.a}\nMore.`);
    const compared = await lint.pass();
    assert.match(compared.text, /Review these notes.\n\nNote "a.md"[^]*compare them with.\n\nNote "b.md"/);
    assert.deepEqual(compared.findings, []);

    await write('a', `${OFFICES.a}\nStill more.`);
    const turned = await lint.pass({ findings: [{ ...CLASH, path: 'b', line: 3, other: { path: 'a', line: 1 } }] });
    assert.deepEqual([brief(turned.findings), turned.notifications], [['b.md:3 contradiction'], []]);
    await ada.deleteNote({ path: 'a' });
    assert.deepEqual(brief((await lint.pass()).findings), ['index.md:1 dead_index_entry']);
  });

  it('follows a line that moves while the model works, and reads the change in the next pass', async () => {
    const ada = await writer(OFFICES);
    const lint = linter(ada);

    const { findings } = await lint.pass(async () => {
      await ada.writeNote({ path: 'a', text: `# New\n${OFFICES.a}` });
      return { findings: [CLASH] };
    });

    assert.deepEqual([brief(findings), await lint.hasWork()], [['a.md:2 contradiction'], true]);
  });

  it("comes back to a dated fact once its last day is over in the user's time zone", async () => {
    const notes = { index: '[[a]] [[b]]', a: 'Away until 3 March 2031.', b: 'The lease ends on 2031-06-30.' };
    const lint = linter(await writer(notes, 'Asia/Tokyo'));
    const upcoming = ['2031-03-03', '2001-01-01', '2031-02-31', 'soon'].map((lastDay) => ({
      path: 'a',
      line: 1,
      lastDay,
    }));
    setClock('2031-01-01T00:00Z');
    await lint.pass({ upcoming });

    setClock('2031-03-03T14:59Z');
    assert.equal(await lint.hasWork(), false);
    setClock('2031-03-03T15:00Z');
    assert.equal(await lint.hasWork(), true);
    const due = await lint.pass({
      findings: [{ kind: 'expired_fact', path: 'a', line: 1, reason: 'Over.' }],
      upcoming,
    });
    assert.match(due.text, /^Today is 2031-03-04.\n\nReview these notes.\n\nNote "a.md"/);
    assert.deepEqual([brief(due.findings), await lint.hasWork()], [['a.md:1 expired_fact'], false]);
    setClock('2031-07-01T00:00Z');
    assert.equal(await lint.hasWork(), true, 'a date that the model missed');
  });

  it('gets through every line in bounded passes, though the first notes change before each', async () => {
    const long = (name: string, lines: number) =>
      Array.from({ length: lines }, (_, n) => `${name}${n}: ${'word '.repeat(200)}`).join('\n');
    const ada = await writer({ m: long('m', 20), y: `${'long '.repeat(3000)}end`, z: 'last' });
    const lint = linter(ada, { charsPerPass: 12_000 });

    let reviewed = '';
    for (let pass = 0; pass < 9; pass++) {
      await ada.importNotes({ notes: toFiles({ a: long(`a${pass}-`, 7), b: long(`b${pass}-`, 7) }) });
      const { text } = await lint.pass();
      assert.ok(text.length < 12_200);
      reviewed += text.split('only to compare')[0];
    }

    for (const piece of [...Array.from({ length: 20 }, (_, n) => `| m${n}:`), 'long end', '| last'])
      assert.ok(reviewed.includes(piece), piece);
    for (let left = 2; left > 0; left--) await lint.pass();
    assert.equal(await lint.hasWork(), false);
  });

  it("lists as many findings as a job's output holds, and counts the rest", async () => {
    const text = Array.from({ length: 3000 }, (_, n) => `[[n${n}]]`).join(' ');
    const lint = linter(await writer({ [`${'é'.repeat(120)}/${'é'.repeat(120)}`]: text }));
    const { output, notifications } = await lint.pass();

    assert.ok(output.findings.length > 1500);
    assert.equal(output.findings.length + output.omitted, 3001);
    assert.match(notifications[0].body, /^(.+\n){10}\nAnd \d+ more/);
    assert.deepEqual((await lint.pass()).notifications, []);
  });

  it('quotes neither a shared note nor the model, and reads no private note for it', async () => {
    afterTest(clearSharedNotes);
    const { client } = await sharedServers();
    await client.importNotes({ scope: 'shared', notes: toFiles({ index: 'Kim is SECRET.\n[[SECRET]]' }) });
    const said = {
      kind: 'personal_matter',
      path: 'index',
      line: 1,
      reason: 'SECRET',
      other: { path: 'SECRET', line: 1 },
    };

    const {
      text,
      memo: _memo,
      ...result
    } = await linter(await writer({ diary: 'Mine.' }), { scope: 'shared' }).pass({
      findings: [said, { ...said, kind: 'unattributed_fact' }, { ...said, path: 'SECRET' }],
    });

    assert.deepEqual(brief(result.findings), [
      'index.md:1 personal_matter',
      'index.md:1 unattributed_fact',
      'index.md:2 dead_index_entry',
    ]);
    assert.doesNotMatch(JSON.stringify(result), /secret|kim/i);
    assert.doesNotMatch(text, /diary|Mine/);
  });

  it('names an option that it does not have', () => {
    assert.throws(() => memoryLint({ shared: true }), {
      code: 'config_invalid',
      message: /memoryLint: has no field shared/,
    });
  });

  it('runs as a pass with no tools, with a model for a user and with none for the instance', async () => {
    afterTest(clearSharedNotes);
    const lw = await installation();
    // A new Schedule sweeps at once, and would find work for the users of earlier tests.
    await lw.db`delete from longwatch.note_owners`;
    const ada = await writer(OFFICES);
    const { model, requests } = recordingModel([JSON.stringify({ findings: [CLASH] })]);
    const share = (text: string) => lw.client.writeNote({ scope: 'shared', path: 'index', text });
    await share('[[gone]]');
    await lw.work({ agents: { lint: memoryLint({ model }), 'shared-lint': memoryLint({ scope: 'shared' }) } });

    async function firstPass(agent: string, client) {
      const id = await until(async () => (await client.listJobs({ agent })).items[0]?.id);
      const { output } = await client.waitForJob(id);
      assert.equal((await client.triggerAgent(agent)).outcome, 'nothing_to_do');
      return brief(output.findings);
    }

    assert.deepEqual(await Promise.all([firstPass('lint', ada), firstPass('shared-lint', lw.client)]), [
      ['a.md:1 contradiction'],
      ['index.md:1 dead_index_entry'],
    ]);
    assert.deepEqual(
      requests.map(({ tools }) => tools),
      [[]],
    );

    await share('[[gone]]\n[[lost]]');
    const { output } = await lw.ended((await lw.client.triggerAgent('shared-lint')).jobId);
    assert.deepEqual(
      output.findings.map(({ isNew }) => isNew),
      [false, true],
    );
  });
});
