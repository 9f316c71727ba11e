import assert from 'node:assert/strict';
import fc from 'fast-check';
import { afterTest } from '../../support/cleanup.js';
import { gate, until } from '../../support/until.js';
import { assertAccessible, shoot } from './helpers.js';
import { button, inbox } from './inbox.js';
import { needsChromium } from './chromium.js';

const QUESTION = ['ask_user', { questions: [{ id: 'why', text: 'What should the reply say?' }] }];
const refundOf = (chargeId) => ['refund', { chargeId, amount: 49 }];

/** An inbox with a card for each call. The page's date stands still, so it sees a pause only where a test makes one. */
async function withCards(calls, agent = {}) {
  const opened = await inbox(agent);
  const { page, client } = opened;
  let now = Date.now();
  const pause = () => page.clock.setFixedTime((now += 5000));
  await pause();

  const sent = [];
  page.on('request', (request) => {
    if (request.method() === 'POST' && request.url().endsWith('/interventions')) sent.push(request.postDataJSON());
  });
  const jobs: string[] = [];
  const card = (at: number) => page.getByRole('article').nth(at);
  const refetch = () => page.evaluate('dispatchEvent(new Event("visibilitychange"))');
  async function add(...more) {
    for (const [tool, args] of more) {
      jobs.push(await opened.ask(tool, args));
      await refetch();
      await card(jobs.length - 1).waitFor();
    }
  }
  async function denyElsewhere(at: number, note?: string) {
    const [approval] = (await client.listApprovals({ job: jobs[at], status: 'pending' })).items;
    if (approval)
      await client.intervene(jobs[at], {
        kind: 'respond_to_approval',
        approvalId: approval.id,
        decision: 'deny',
        note,
      });
    await refetch();
    await card(at)
      .getByText(/^(Denied|Declined) by/)
      .waitFor();
  }
  await add(...calls);
  await until(async () => (await page.locator('[data-key="d"][aria-disabled="false"]').count()) === calls.length);
  return {
    ...opened,
    jobs,
    card,
    add,
    pause,
    refetch,
    denyElsewhere,
    type: (text: string) => page.keyboard.type(text),
    press: (key: string) => page.keyboard.press(key),
    clickText: (at: number) => card(at).getByRole('heading').click(),
    /** What the page has sent. It makes a request first, so that any earlier one has been seen. */
    sent: async () => {
      await page.evaluate('fetch("/api/approvals?limit=1").then(() => {})');
      return sent.map(({ kind, decision = kind, note, args }) => [decision, note ?? args].filter(Boolean));
    },
  };
}

/** Holds back the replies to requests for `url` until the returned function is called. */
async function delay(page, url: string) {
  const { open, opened } = gate();
  // A request may still be in flight when the test ends.
  afterTest(() => page.unrouteAll({ behavior: 'ignoreErrors' }));
  await page.route(url, async (route) => {
    const response = await route.fetch();
    await opened;
    await route.fulfill({ response });
  });
  return open;
}

const hasFocus = (locator) => locator.evaluate((element) => element === element.ownerDocument.activeElement);

describe('typing in the console (a real browser, scripted model)', () => {
  before(needsChromium);

  it('denies with the note that is typed after a click on the card, digits included', async () => {
    const { page, card, clickText, sent, output, jobs, refund } = await withCards([refundOf('a'), refundOf('b')]);
    for (const [at, keys] of ['dduplicate\n', 'see ticket 12\n'].entries()) {
      await button(card(at), 'Deny').click();
      await clickText(at);
      await page.keyboard.type(keys, { delay: 80 });
    }
    assert.deepEqual(await sent(), [
      ['deny', 'duplicate'],
      ['deny', 'see ticket 12'],
    ]);
    await Promise.all(jobs.map(output));
    assert.deepEqual(refund.args(), []);
  });

  it('takes no words for shortcuts, says so, and approves from the keyboard after Escape', async () => {
    const { page, card, clickText, type, press, pause, sent } = await withCards(['a', 'b', 'c'].map(refundOf));
    for (const text of ['a duplicate\n', 'ask Anna\n', 'error 404\n', 'e20\n', 'keep 20\n', 'ninja\n', ' a\n']) {
      await pause();
      await clickText(0);
      await type(text);
      assert.deepEqual(await sent(), [], text);
      if (await card(0).getByLabel('amount').count()) {
        assert.equal(await card(0).getByLabel('amount').inputValue(), '49');
        await button(card(0), 'Back').click();
      }
    }
    await pause();
    await type('ja\n');
    await page.getByText('Shortcuts are off').waitFor();
    assert.deepEqual(await sent(), []);
    await assertAccessible(page);
    await shoot(page, 'inbox-typing', { fullPage: false });

    await press('Escape');
    await type('a\nje');
    await card(1).getByLabel('amount').waitFor();
    await press('Tab');
    await type('20\n');
    await pause();
    await type('j');
    for (const key of ['Tab', 'Tab', 'Space']) await press(key);
    assert.deepEqual(await sent(), [['approve'], ['approve', { amount: 20 }], ['approve']]);
  });

  it('approves no edit by words in the amount, or by Enter in a text', async () => {
    const { page, type, press, sent } = await withCards([refundOf('a')]);
    const amount = page.getByLabel('amount');
    await button(page, 'Edit').click();
    await amount.click({ clickCount: 3 });
    await type('\n20 is too much\n');
    assert.equal(await amount.inputValue(), '');
    await amount.click();
    await page.keyboard.insertText('ticket 102');
    await type('7\n');
    assert.equal(await amount.inputValue(), '');

    await amount.click();
    await type('5');
    await page.getByLabel('method').focus();
    await type('credit\n');
    await page.getByLabel('reason').fill('');
    await type('Paid twice\n');
    assert.deepEqual(await sent(), []);
    await shoot(page, 'inbox-edit-keys');
    await press('Control+Enter');
    assert.deepEqual(await sent(), [['approve', { amount: 5, method: 'credit', reason: 'Paid twice' }]]);
  });

  it("approves nothing by Enter in an approval's note, or on its checkbox", async () => {
    const { page, clickText, type, press, pause, sent } = await withCards([refundOf('a')]);
    await button(page, 'Add a note').click();
    await type('a\n');
    await pause();
    await clickText(0);
    await type('done\n');
    await pause();
    await page.getByRole('checkbox').click();
    await press('Enter');
    assert.deepEqual(await sent(), []);
    await page.getByLabel('Note').press('Control+Enter');
    assert.deepEqual(await sent(), [['approve', 'a\ndone']]);
  });

  it('approves nothing with the rest of a note that was sent, or whose card has closed', async () => {
    const { card, type, press, pause, sent, denyElsewhere } = await withCards(['a', 'b', 'c'].map(refundOf));
    await type('jdIs it a duplicate?\nja\n');
    await press('Escape');
    await button(card(1), 'Deny').click();
    await denyElsewhere(1);
    await pause();
    await type('ja\n');
    assert.deepEqual(await sent(), [['deny', 'Is it a duplicate?']]);

    await press('Escape');
    await type('ja\n');
    await card(2)
      .getByText(/^Approved by/)
      .waitFor();
  });

  it("keeps a note open when Escape ends an input method's composition", async () => {
    const { page, context, type, press, sent } = await withCards([refundOf('a')]);
    const devtools = await context.newCDPSession(page);
    await type('jd');
    await devtools.send('Input.imeSetComposition', { text: 'にじゅう', selectionStart: 4, selectionEnd: 4 });
    await press('Escape');
    await devtools.send('Input.insertText', { text: '二重' });
    await type('a\n');
    assert.deepEqual(await sent(), [['deny', '二重a']]);
  });

  it('answers no question and raises no budget on the page of a job', async () => {
    const { page, card, jobs, clickText, type, press, pause, sent } = await withCards([QUESTION], {
      budget: { maxTurns: 1 },
    });
    await page.goto(`/jobs/${jobs[0]}`);
    await page.getByLabel('What should the reply say?').fill('Choose plan ');
    await button(page, 'Answer').click({ trial: true });
    await clickText(0);
    await type('a\n');
    assert.deepEqual(await sent(), []);
    await button(page, 'Answer').click();

    await card(1).getByLabel('Turns').click();
    await type('0 more turns, stop at 5\n');
    await card(1).getByLabel('Turns').fill('5');
    await page.getByRole('textbox', { name: 'Message' }).fill('Go on with plan ');
    await button(page, 'Raise and go on').click({ trial: true });
    await pause();
    await clickText(1);
    await type('a\n');
    assert.deepEqual(await sent(), [['approve']]);
    await shoot(page, 'job-typing');
    await card(1).getByLabel('Turns').click();
    await press('Enter');
    assert.deepEqual(await sent(), [['approve'], ['update_budget']]);
  });

  it('approves nothing in seeded sequences of text, clicks and changes on the server', async function () {
    this.timeout(180_000);
    const desk = await withCards([refundOf('a'), QUESTION, refundOf('b')]);
    const { page, card, jobs, type, press } = desk;
    const devtools = await desk.context.newCDPSession(page);
    const waiting = () =>
      page
        .getByRole('article')
        .evaluateAll((cards) => cards.flatMap((each, at) => (each.querySelector('fieldset:enabled') ? [at] : [])));

    const words = fc.constantFrom('a\n', 'ja\n', 'ka\n', 'a ', 'e', 'e20\n', 'je5\n', 'duplicate', 'keep 12', '\n');
    const text = fc.oneof(words, fc.string({ unit: fc.constantFrom(...'aadejkAx 12\n'.split('')), maxLength: 8 }));
    const steps = {
      type: (_at, typed) => type(typed),
      clickText: (at) => desk.clickText(at),
      clickOther: async (_at, _typed, pick) => desk.clickText(pick % jobs.length),
      clickPage: () => page.getByRole('heading', { name: 'Inbox' }).click(),
      doubleClickText: (at) => card(at).getByRole('heading').dblclick(),
      async hold(_at, _typed, pick) {
        const key = ['a', 'e', 'j', 'Enter', 'Space'][pick % 5];
        for (let count = 0; count < 3; count++) await page.keyboard.down(key);
        await page.keyboard.up(key);
      },
      async compose() {
        await devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Process' });
        await devtools.send('Input.imeSetComposition', { text: 'あ', selectionStart: 1, selectionEnd: 1 });
        await devtools.send('Input.insertText', { text: '亜' });
      },
      refetch: () => desk.refetch(),
      denyElsewhere: (at) => desk.denyElsewhere(at),
    };
    const step = fc.tuple(fc.constantFrom(...Object.keys(steps)), text, fc.nat(20));
    const forms = fc.constantFrom('deny', 'deny', 'approve', 'edit');
    const opened = new Set<string>();
    const sequence = fc.tuple(fc.nat(20), fc.boolean(), forms, fc.array(step, { minLength: 3, maxLength: 6 }));
    const seed = Number(process.env.SEED ?? 1);

    for (const [choice, byKey, form, actions] of fc.sample(sequence, { seed, numRuns: 24 })) {
      const open = await waiting();
      const at = open[choice % open.length];
      // It arrives during the sequence.
      const arrival = open.length < 4 && desk.add(choice % 4 ? refundOf(`r${jobs.length}`) : QUESTION);
      const deny = card(at).getByRole('button', { name: /^(Deny|Decline)$/ });
      const addNote = button(card(at), 'Add a note');
      if (form !== 'deny' && (await addNote.count()) > 0) {
        await (form === 'approve' ? addNote : button(card(at), 'Edit')).click();
        if (form === 'edit') await card(at).getByLabel('Note').click();
        opened.add(form);
      } else {
        await deny.click({ trial: byKey });
        if (byKey) await desk.clickText(at).then(() => type('d'));
        opened.add('deny');
      }
      assert.ok(await hasFocus(card(at).getByLabel('Note')));
      for (const [name, typed, pick] of actions) {
        await steps[name](at, typed, pick);
        await type(typed);
      }
      await arrival;

      const story = `seed ${seed}: ${JSON.stringify(actions)}`;
      assert.deepEqual(
        (await desk.sent()).filter(([decision]) => decision !== 'deny'),
        [],
        story,
      );
      for (const amount of await page.getByLabel('amount').all()) assert.equal(await amount.inputValue(), '49', story);
      for (const each of await waiting())
        for (const back of await button(card(each), 'Back').all()) await back.press('Escape');
      await press('Escape');
      await desk.pause();
    }
    assert.deepEqual(desk.refund.args(), []);
    if (!process.env.SEED) assert.equal(opened.size, 3, 'each kind of note was typed in');
  });
});

describe('a card that is in use (a real browser, scripted model)', () => {
  before(needsChromium);

  it('keeps the focus when the reply to an earlier answer comes late', async () => {
    const { page, card, type, sent } = await withCards([refundOf('a'), refundOf('b')]);
    const release = await delay(page, '**/interventions');
    await type('ja\njdnot ');
    const replied = page.waitForResponse('**/interventions');
    release();
    await replied;
    await card(0)
      .getByText(/^Approved by/)
      .waitFor();
    await type('this one\n');
    assert.deepEqual(await sent(), [['approve'], ['deny', 'not this one']]);
  });

  it("keeps the focus when the fields of another card's edit come late", async () => {
    const { page, card, type, sent } = await withCards([refundOf('a'), refundOf('b')]);
    const release = await delay(page, '**/api/agents/desk');
    await page.reload();
    await button(card(0), 'Edit').click();
    await button(card(1), 'Deny').click();
    await type('ticket ');
    release();
    await card(0).getByLabel('amount').waitFor();
    await type('12\n');
    assert.deepEqual(await sent(), [['deny', 'ticket 12']]);
  });

  it('stays under the pointer while other cards grow, close and arrive', async () => {
    const { page, card, add, denyElsewhere } = await withCards(['a', 'b', 'c'].map(refundOf));
    const deny = button(card(1), 'Deny');
    await page.evaluate('scrollTo(0, document.body.scrollHeight)');
    await deny.hover();
    const place = async () => {
      await page.evaluate('new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))');
      return Math.round((await deny.boundingBox()).y);
    };
    const before = await place();
    await denyElsewhere(2);
    assert.equal(await place(), before);
    await page.evaluate('scrollTo(0, 200)');
    await deny.hover();
    const higher = await place();
    await denyElsewhere(0, 'A long note. '.repeat(60));
    await add(refundOf('d'));
    assert.ok(Math.abs((await place()) - higher) <= 1);
  });

  it('takes no answer from a second click that lands on it, however slow the double click', async () => {
    const { page, card, type, sent } = await withCards([refundOf('a'), refundOf('b')]);
    await page.setViewportSize({ width: 1280, height: 1600 });
    const approve = button(card(1), 'Approve');
    const { x, y, width, height } = await approve.boundingBox();
    const spot = [x + width / 2, y + height / 2] as const;
    for (const clickCount of [2, 1]) {
      await button(card(0), 'Edit').click();
      // Where Back is depends on the tool's fields. Here it is where the next card's Approve will be.
      await button(card(0), 'Back').evaluate((back, [left, top]) => {
        Object.assign(back.style, { position: 'fixed', zIndex: 1, left: `${left - 10}px`, top: `${top - 10}px` });
      }, spot);
      await page.mouse.click(...spot);
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      assert.equal((await approve.boundingBox()).y, y);
      await type(' \n');
      assert.deepEqual(await sent(), []);
      await page.keyboard.press('Escape');
    }
  });
});
