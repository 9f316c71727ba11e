import assert from 'node:assert/strict';
import fc from 'fast-check';
import { emailContent, ntfyBody, slackBody, webhookBody } from '../../core/notifications/channel-formats.js';
import { anyText } from '../support/properties.js';

const markup = fc.constantFrom(
  '<!channel>',
  '<@U1>',
  '@here',
  '<https://a.test|bank>',
  '&lt;',
  '&',
  '*',
  ':x:',
  ' ',
  '\r\nBcc: eve@a.test',
  '=?UTF-8?B?DQo=?=',
  '\u2028',
  '&'.repeat(700),
  '語'.repeat(1500),
  '"'.repeat(2100),
);
const hostile = fc.array(fc.oneof(anyText, markup), { maxLength: 6 }).map((parts) => parts.join(''));
const LINK = 'https://agents.test/approvals/apr_1';
const ours = { id: 'ntf_1', kind: 'agent', user: 'ann', agent: 'desk', jobId: 'job_1', approvalId: null };
const message = (title, body, link = null) => ({ ...ours, title, body, link, createdAt: new Date(0) });
const anyMessage = fc.tuple(hostile, hostile, fc.constantFrom(null, LINK)).map((parts) => message(...parts));
const forAll = (assertion) => fc.assert(fc.property(anyMessage, assertion), { seed: 1, numRuns: 150 });

const UNSAFE_IN_HEADER = /[\p{Cc}\p{Cs}\u2028\u202e]|=\?/u;

describe("users' text in each channel's format", () => {
  it('gives Slack only escaped plain text, within its limits', () => {
    forAll((sent) => {
      const { text, mrkdwn, blocks } = JSON.parse(slackBody(sent));
      const objects = blocks.flatMap((block) => block.elements ?? [block.text]);
      const plain = objects.filter(({ type }) => type === 'plain_text');

      assert.deepEqual(
        objects.filter((each) => !plain.includes(each)).map((each) => each.text),
        sent.link ? [`<${LINK}|Open the approval>`] : [],
      );
      for (const each of [text, ...plain.map((object) => object.text)]) {
        assert.doesNotMatch(each, /[<>\p{Cs}\u202e]|&(?!amp;|lt;|gt;)/u);
        assert.ok(each.length > 0);
      }
      assert.ok(!mrkdwn && !text.includes('@'));
      assert.ok(plain[0].text.length <= 150 && plain.every((each) => each.text.length <= 3000 && !each.emoji));
    });
  });

  it('gives ntfy no fields but ours, and at most 4,096 bytes', () => {
    forAll((sent) => {
      const raw = ntfyBody(sent, 'topic');
      const { title, message: text, ...rest } = JSON.parse(raw);

      assert.deepEqual(rest, { topic: 'topic', ...(sent.link && { click: LINK }) });
      assert.doesNotMatch(title, UNSAFE_IN_HEADER);
      assert.ok(text.isWellFormed() && text.endsWith('Written by the agent desk'));
      assert.ok(Buffer.byteLength(raw) <= 4096);
    });
  });

  it('gives email a subject of one line that decodes to nothing else', () => {
    forAll((sent) => {
      const { subject, text } = emailContent(sent);

      assert.doesNotMatch(subject, UNSAFE_IN_HEADER);
      assert.doesNotMatch(text.replace(/[\n\t]/g, ''), /[\p{Cc}\p{Cs}\u202e]/u);
    });
  });

  it('gives a webhook the text itself, as JSON that any parser reads', () => {
    forAll((sent) => {
      const { data } = JSON.parse(webhookBody(sent));

      assert.deepEqual([data.title, data.body], [sent.title.toWellFormed(), sent.body.toWellFormed()]);
    });
  });

  it('leaves ordinary text and emoji as they are', () => {
    const [title, body] = ['⚠️ Café 👩‍💻', 'One.\n\tTwo: 5 * 3'];
    const sent = message(title, body);
    const [header, section] = JSON.parse(slackBody(sent)).blocks;
    const signed = `${body}\n\nWritten by the agent desk`;

    assert.deepEqual([header.text.text, section.text.text], [title, body]);
    assert.deepEqual(JSON.parse(ntfyBody(sent, 't')), { topic: 't', title, message: signed });
    assert.deepEqual(emailContent(sent), { subject: title, text: `${signed}\n` });
  });
});
