import assert from 'node:assert/strict';
import { z } from 'zod';
import { desk } from '../../support/longwatch.js';

const output = z.object({ verdict: z.enum(['refund', 'keep']), amount: z.number().default(0) });

describe('typed results (scripted model)', () => {
  it("sends an invalid answer back with what is wrong, and gives the parsed value as the job's output", async () => {
    const lw = await desk(['I would refund.', '{"verdict":"maybe"}', 'Here:\n```json\n{"verdict":"keep"}\n```'], {
      output,
    });

    const job = await lw.ended(await lw.start());

    assert.deepEqual([job.status, job.output], ['completed', { verdict: 'keep', amount: 0 }]);
    assert.match(lw.requests[0].instructions, /^Help\.[^]*"enum":\["refund","keep"\]/);
    assert.match(lw.requests[1].messages.at(-1).text, /not valid JSON/);
    assert.match(lw.requests[2].messages.at(-1).text, /verdict: Invalid option/);
  });

  it('fails the job at the third invalid answer', async () => {
    const lw = await desk(() => '{}', { output });

    const job = await lw.ended(await lw.start());

    assert.deepEqual(
      [job.status, job.output, job.error.code, lw.requests.length],
      ['failed', null, 'invalid_output', 3],
    );
    assert.match(job.error.message, /verdict/);
  });
});
