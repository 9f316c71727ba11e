import assert from 'node:assert/strict';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';

async function allPages(read) {
  const pages = [await read(undefined)];
  while (pages.at(-1).next) pages.push(await read(pages.at(-1).next));
  return pages.map(({ items }) => items);
}

describe('lists of large items (scripted model)', () => {
  it('ends a page of jobs, approvals or log entries at 8 MiB, and loses no item', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const user = uniqueName();
    await lw.client.createUser({ id: user });
    const client = lw.client.as(user);
    const start = async () => (await client.startJob({ agent: 'desk', prompt: 'Go.' })).id;
    const ids = [await start(), await start(), await start()];
    for (const id of ids) await client.waitForJob(id, { orParked: true });
    await client.intervene(ids[0], { kind: 'cancel' });
    await client.waitForJob(ids[0]);
    const large = lw.db`json_build_object('text', repeat('x', 4500000))`;
    await lw.db`update longwatch.jobs set output = ${large} where user_id = ${user} and id = any(${ids}::text[])`;
    await lw.db`update longwatch.approvals set args = ${large} where user_id = ${user}`;
    await lw.db`update longwatch.log set entry = ${large} where job_id = ${ids[0]} and seq <= 3`;

    const jobs = await allPages((cursor) => client.listJobs({ cursor }));
    const approvals = await allPages((cursor) => client.listApprovals({ cursor }));
    const log = await allPages((cursor) => client.readLog(ids[0], { cursor }));
    const followed = [];
    for await (const { seq } of client.followLog(ids[0])) followed.push(seq);

    const column = (pages, name) => pages.map((items) => items.map((item) => item[name]));
    assert.deepEqual(column(jobs, 'id'), [[ids[2], ids[1]], [ids[0]]]);
    assert.deepEqual(
      [approvals.map(({ length }) => length), column(approvals, 'jobId').flat().toSorted()],
      [[2, 1], ids.toSorted()],
    );
    const seqs = followed.map((_, index) => index + 1);
    assert.deepEqual([column(log, 'seq'), followed], [[[1, 2], seqs.slice(2)], seqs]);
  });
});
