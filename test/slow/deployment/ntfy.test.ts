import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import semver from 'semver';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { afterTest } from '../../support/cleanup.js';
import { deadAddress } from '../../support/ports.js';
import { skipWithout } from '../../support/skip.js';
import { until } from '../../support/until.js';

/** A server of the test's own. It reads no config file, so it forwards nothing to another. */
async function ntfyServer() {
  const address = await deadAddress();
  const server = spawn('ntfy', ['serve', '--config', '/dev/null', '--listen-http', address], {
    env: { PATH: process.env.PATH },
    stdio: 'ignore',
  });
  afterTest(() => server.kill());
  const url = `http://${address}`;
  await until(() => fetch(`${url}/v1/health`).catch(() => false));
  return url;
}

describe('a real ntfy server (scripted model)', () => {
  before(function () {
    const version = /^ntfy (\d+\.\d+\.\d+)/m.exec(spawnSync('ntfy', ['--help'], { encoding: 'utf8' }).stdout)?.[1];
    if (!version || semver.lt(version, '2.16.0')) skipWithout(this, 'ntfy');
  });

  it('shows an approval, and clears it once it is answered', async () => {
    const url = await ntfyServer();
    const lw = await desk(
      [call('pay'), 'Done.'],
      { tools: { pay: spyTool().tool } },
      { notifications: { allowedHosts: [url] } },
    );
    const channel = await lw.client.addChannel({ type: 'ntfy', url: `${url}/alerts` });
    afterTest(() => lw.client.removeChannel(channel.id));
    async function published(event: string) {
      const lines = (await (await fetch(`${url}/alerts/json?poll=1`)).text()).split('\n').filter(Boolean);
      return lines.map((line) => JSON.parse(line)).find((each) => each.event === event);
    }

    const [approval] = await lw.parked(await lw.start());
    const shown = await until(() => published('message'));
    assert.equal(shown.title, 'desk asks to run pay');
    await lw.answer(approval, 'approve');

    assert.equal((await until(() => published('message_clear'))).sequence_id, shown.sequence_id);
  });
});
