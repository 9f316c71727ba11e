import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { jsonSchemaOf } from '../../../core/kernel/agents/config-tools.js';

const shown = (field: z.ZodType) => jsonSchemaOf(z.object({ field }), 'input');

describe("a default in a tool's schema", () => {
  it('is left out if it is a new id or the time, so that a restart does not look like a change to the tool', () => {
    const optionalText = shown(z.string().optional());

    assert.deepEqual(shown(z.string().default(() => randomUUID())), optionalText);
    assert.deepEqual(shown(z.string().prefault(() => randomUUID())), optionalText);
    assert.deepEqual(shown(z.string().default(() => new Date().toISOString())), optionalText);
    assert.deepEqual(shown(z.number().default(() => Date.now())), shown(z.number().optional()));
  });

  it('is kept if it is fixed', () => {
    for (const value of ['2020-01-01', 'EUR', 0, 10_000_000_000, [], { a: 1 }])
      assert.deepEqual(shown(z.unknown().default(() => value)).properties, { field: { default: value } });
  });
});
