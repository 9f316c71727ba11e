import assert from 'node:assert/strict';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { CallToolResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { spyTool } from '../support/longwatch.js';
import { gateway, textOf } from './helpers.js';

describe("the gateway's tasks", () => {
  it('gives a 2026-07-28 client a task for a call that parks, which only its user can read or cancel', async () => {
    const pay = spyTool();
    const gw = await gateway({ tools: { pay: pay.tool } });
    const [tasks, strangers] = [new TasksClientExtension(), new TasksClientExtension()];
    await gw.connect({ extensions: [tasks] });
    await (await gw.addUser()).connect({ extensions: [strangers] });
    const start = async (amount: number) => (await tasks.callTool({ name: 'pay', arguments: { amount } })).task;

    const [first, repeated] = [await start(1), await start(1)];
    assert.equal((await tasks.get(first.taskId)).status, 'working');
    await assert.rejects(strangers.get(first.taskId), /Task not found/);
    await assert.rejects(strangers.cancel(first.taskId), /Task not found/);
    await gw.answer(await gw.parked(), 'approve');
    const results = await Promise.all(
      [first, repeated].map(async ({ taskId }) => (await tasks.waitFor(taskId)).result),
    );
    assert.deepEqual(
      results.map((result) => [textOf(result), result.structuredContent.replayed]),
      [
        ['done', undefined],
        ['done', true],
      ],
    );

    const { taskId } = await start(2);
    await tasks.cancel(taskId);
    assert.equal((await tasks.waitFor(taskId)).status, 'cancelled');
    assert.deepEqual([pay.args(), await gw.approvals()], [[{ amount: 1 }], []]);
  });

  it('gives a 2025-11-25 client the task that it asks for', async () => {
    const pay = spyTool();
    const gw = await gateway({ tools: { pay: pay.tool } });
    const { client } = await gw.connect({ sdk: 'v1' });
    const { tasks } = client.experimental;
    await client.listTools();
    async function lastMessage(amount: number, act: (taskId: string, approval) => unknown) {
      let last;
      for await (last of tasks.callToolStream({ name: 'pay', arguments: { amount } }))
        if (last.type === 'taskCreated') await act(last.task.taskId, await gw.parked());
      return last;
    }

    const approved = await lastMessage(1, (_taskId, approval) => gw.answer(approval, 'approve'));
    assert.equal(textOf(approved.result), 'done');

    await lastMessage(2, async (taskId, approval) => {
      const result = tasks.getTaskResult(taskId, CallToolResultSchema);
      await gw.answer(approval, 'deny', { note: 'No.' });
      assert.equal((await result).structuredContent.status, 'denied');
      const { status, statusMessage } = await tasks.getTask(taskId);
      assert.deepEqual([status, statusMessage.endsWith('No.')], ['failed', true]);
    });

    await lastMessage(3, async (taskId) => assert.equal((await tasks.cancelTask(taskId)).status, 'cancelled'));
    assert.deepEqual([pay.args(), await gw.approvals()], [[{ amount: 1 }], []]);
  });
});
