import assert from 'node:assert/strict';
import { signalTime } from '../../../client/kernel/jobs/runs.js';
import { serversAt } from '../../support/deployment.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { tcpProxy } from '../../support/proxy.js';
import { until } from '../../support/until.js';

const millisecondsOf = ({ seconds, nanos }) => Number(seconds) * 1000 + Math.floor(nanos / 1e6);

describe('the time of a signal sent by hand (scripted model)', () => {
  it('is when Temporal took it, for signals that arrive together, alone, or while no worker runs', async () => {
    const lw = await desk([call('pay')], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    const [{ target }] = await lw.parked(id);
    const send = (count: number) =>
      Promise.all(
        Array.from({ length: count }, () => lw.signal(id, { ...target, kind: 'pause_resume', paused: false })),
      );
    const judged = (count: number) =>
      until(async () => ((all) => all.length === count && all)(await lw.log(id, 'intervention')));

    await send(5);
    await judged(5);
    await lw.worker.stop();
    await send(60);
    await lw.deploy();
    await send(5);
    await judged(70);
    await send(1);

    const entries = await judged(71);
    const signals = (await lw.history(id)).events.filter((event) => event.workflowExecutionSignaledEventAttributes);
    assert.deepEqual(
      entries.map(({ receivedAt }) => Date.parse(receivedAt)),
      signals.map(({ eventTime }) => millisecondsOf(eventTime)),
    );
  });

  it('is found without reading the whole history', async () => {
    const lw = await desk([call('pay')], { tools: { pay: spyTool().tool } });
    const id = await lw.start();
    const [{ target }] = await lw.parked(id);
    await lw.worker.stop();
    for (let sent = 0; sent < 200; sent++) await lw.signal(id, 'x'.repeat(2000));
    const { events } = await lw.history(id);
    const proxy = await tcpProxy(lw.env.TEMPORAL_ADDRESS);
    const { backend } = await serversAt({ TEMPORAL_ADDRESS: proxy.address })();

    const time = await signalTime(backend, id, target.runId, {
      nth: 200,
      seen: { signals: 200, events: events.length },
    });

    assert.equal(time.getTime(), millisecondsOf(events.at(-1).eventTime));
    assert.ok(proxy.bytes() < 100_000, `${proxy.bytes()} bytes were read`);
    await lw.temporal.workflow.getHandle(id).terminate();
  });
});
