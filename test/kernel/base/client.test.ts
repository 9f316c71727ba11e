import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import assert from 'node:assert/strict';
import { createClient, LongwatchError } from '../../../index.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { sharedServers } from '../../support/servers.js';
import { deadAddress } from '../../support/ports.js';

async function failureOf(options) {
  const client = createClient({ env: {}, dataDir: tempFolder(), ...options });
  afterTest(() => client.close());
  const error = await client.listJobs().catch((thrown) => thrown);
  assert.ok(error instanceof LongwatchError, String(error));
  return `${error.code}: ${error.message}`;
}

describe('createClient without its servers', () => {
  it('says what to set or start when none is named', async () => {
    assert.match(await failureOf({}), /^not_running: .*is not set.*longwatch dev/);
  });

  it('names an unreachable Postgres, but not its password', async () => {
    const { temporalAddress } = (await sharedServers()).stack;
    const address = await deadAddress();

    const failure = await failureOf({ temporalAddress, databaseUrl: `postgres://ann:hunter2@${address}/none` });

    assert.match(failure, new RegExp(`^database_unreachable: Postgres at ${address}.*DATABASE_URL`));
    assert.doesNotMatch(failure, /hunter2/);
  });

  it('names an unreachable Temporal', async () => {
    const { databaseUrl } = (await sharedServers()).stack;
    const temporalAddress = await deadAddress();

    assert.match(
      await failureOf({ databaseUrl, temporalAddress }),
      new RegExp(`^temporal_unreachable: Temporal at ${temporalAddress}`),
    );
  });

  it('leaves nothing behind that could throw later, when both are unreachable', async () => {
    const servers = {
      env: {},
      temporalAddress: await deadAddress(),
      databaseUrl: `postgres://u@${await deadAddress()}/none`,
    };
    const program = `(await import('longwatch')).createClient(${JSON.stringify(servers)}).listJobs().catch(({ code }) => console.log(code))`;

    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', program]);

    assert.equal(stdout, 'database_unreachable\n');
  });

  it('shows how to write a database URL that is not one', async () => {
    const failure = await failureOf({ temporalAddress: await deadAddress(), databaseUrl: 'my database' });
    assert.match(failure, /^database_unreachable: .*postgres:\/\/user:password/);
  });
});
