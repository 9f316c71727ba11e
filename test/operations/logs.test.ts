import assert from 'node:assert/strict';
import { stdSerializers } from 'pino';
import { redactorFor } from '../../core/kernel/base/redaction.js';
import { sharedServers } from '../support/servers.js';

describe("Postgres's errors in a log", () => {
  it('lose the values that they quote, and keep their code', async () => {
    const { db } = await sharedServers();
    const queries = {
      '22P02': () => db`select ${'PRIVATE'}::text::uuid`,
      '23502': () => db`insert into longwatch.users (id) values (${'PRIVATE'})`,
    };
    for (const [code, query] of Object.entries(queries)) {
      const line = JSON.stringify(await query().catch(stdSerializers.err));
      const redacted = redactorFor({}).value(JSON.parse(line));

      assert.match(line, /PRIVATE/);
      assert.doesNotMatch(JSON.stringify(redacted), /PRIVATE/);
      assert.equal(redacted.code, code);
    }
  });
});
