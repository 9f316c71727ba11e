import assert from 'node:assert/strict';
import { strictProvider, wireCall } from '../../kernel/models/strict-provider.js';
import { until } from '../../support/until.js';
import { refundsIn, shell } from '../../cli/helpers.js';

const STEPS = [
  ['listCharges', { customer: 'acct_1' }],
  ['refund', { chargeId: 'ch_102', amount: 49, reason: 'Charged twice' }],
  ['closeTicket', { ticketId: 't_1', reply: 'Refunded.' }],
  ['closeTicket', { ticketId: 't_2', reply: 'Both charges are right.' }],
];

function clerk(request) {
  const step = STEPS[request.results.length];
  return step ? wireCall(request, ...step) : { text: 'Both tickets are closed.' };
}

/** With only a provider's key and address set, the example chooses its default model. */
const FORMATS = {
  "Anthropic's Messages": /^ANTHROPIC_/,
  "OpenAI's Responses": /^OPENAI_(API|BASE)_/,
  Gemini: /^GOOGLE_/,
  'chat completions': /^OPENAI_COMPATIBLE_|^LONGWATCH_MODEL$/,
};

describe("the example's refund (scripted server with each provider's rules)", () => {
  for (const [format, variables] of Object.entries(FORMATS)) {
    it(`is parked, edited, approved and paid once through a kill -9, over ${format}`, async function () {
      this.timeout(180_000);
      const server = await strictProvider(clerk);
      const all = { ...server.env, LONGWATCH_MODEL: 'compatible/mistral-1' };
      const here = shell(Object.fromEntries(Object.entries(all).filter(([name]) => variables.test(name))));
      await here.json('init');
      const first = here.spawn('dev', '--json', '--port', '0');
      await first.ready();
      const { id, jobId, args } = await until(async () => (await here.json('approvals')).items[0], 90_000);
      assert.deepEqual([args.amount, refundsIn(here.cwd)], [49, []]);

      // Paused, so that the kill falls between the approval and the payment.
      await here.json('pause', jobId);
      await here.json('steer', jobId, 'The customer has agreed to $20.');
      await here.json('approve', id, '--set', 'amount=20');
      await first.kill('SIGKILL');
      assert.deepEqual(refundsIn(here.cwd), []);
      await here.spawn('dev', '--json', '--port', '0').ready();
      await here.intervene('resume', jobId);

      assert.match((await here.run('watch', jobId)).stdout, /Both tickets are closed[^]*completed/);
      assert.deepEqual([refundsIn(here.cwd), server.refusals], [[['ch_102', 20]], []]);
      assert.match(JSON.stringify(server.requests.at(-1).body), /edited before it was approved[^]*agreed to \$20/);
    });
  }
});
