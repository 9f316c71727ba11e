import assert from 'node:assert/strict';
import { notesFeature } from '../../activities/notes/feature.js';
import { afterTest } from '../support/cleanup.js';
import { desk } from '../support/longwatch.js';
import { sharedServers } from '../support/servers.js';
import { until } from '../support/until.js';
import { clearSharedNotes, writer } from './helpers.js';

const toolsWith = (db, notes?: string) => notesFeature.tools.forAgent({ db }, { definition: { notes } });

describe('note tools (scripted model)', () => {
  it('gives an agent none, or only those that read, unless it may write', async () => {
    const { db } = await sharedServers();
    assert.deepEqual(toolsWith(db), []);
    assert.deepEqual(new Set(toolsWith(db, 'read').map(({ effect }) => effect)), new Set(['read']));
  });

  it("changes its user's notes once and never unseen, and asks with a diff before a shared one", async () => {
    afterTest(clearSharedNotes);
    const ada = await writer({ plan: 'Monday.\n', log: 'a\n', old: 'x x' });
    const lw = await desk(
      [
        {
          calls: [
            { tool: 'notes_read', args: { path: 'PLAN' } },
            { tool: 'notes_search', args: { query: 'monday\0' } },
            { tool: 'notes_write', args: { path: 'plan', text: 'Unseen.' } },
            { tool: 'notes_edit', args: { path: 'old', oldText: 'x', newText: 'y' } },
            { tool: 'notes_edit', args: { path: 'log', oldText: 'a\n', newText: 'a\n$&\0\ud800\n' } },
          ],
        },
        {
          calls: [
            { tool: 'notes_delete', args: { path: 'old', expectedVersion: 1 } },
            { tool: 'notes_list', args: { scope: 'shared' } },
          ],
        },
        {
          calls: ['team', 'rota'].map((path) => ({
            tool: 'notes_change_shared',
            args: { path, text: 'Head\nNew\n', expectedVersion: 1 },
          })),
        },
        'Done.',
      ],
      { notes: 'write' },
    );
    const share = (path: string, text: string) => lw.client.writeNote({ scope: 'shared', path, text });
    for (const path of ['team', 'rota']) await share(path, 'Head\nOld\n');

    const { id } = await ada.startJob({ agent: 'desk', prompt: 'Go.' });
    const approvals = await until(async () => {
      const { items } = await ada.listApprovals({ status: 'pending' });
      return items.length === 2 && items;
    });
    assert.equal(
      approvals.find(({ args }) => args.path === 'team.md').preview.text,
      'Changes the shared note team.md.\n@@ -1,2 +1,2 @@\n Head\n-Old\n+New',
    );
    await share('rota', 'Changed meanwhile.');
    for (const approval of approvals)
      await ada.intervene(id, { kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' });
    await ada.waitForJob(id);

    const expected = [
      /^\[plan.md, version 1, written by u\w+ at .*\]\nMonday/,
      /"path":"plan.md","snippet":"Monday."/,
      /at version 1, and a new note was expected/,
      /more than once/,
      /log.md is now at version 2/,
      /Deleted old.md/,
      /"paths":\["rota.md","team.md"\]/,
      /team.md is now at version 2/,
      /at version 2, and version 1 was expected/,
    ];
    expected.forEach((pattern, index) => assert.match(lw.results()[index].text, pattern));
    const team = await ada.readNote({ scope: 'shared', path: 'team' });
    assert.deepEqual([team.text, team.author], ['Head\nNew\n', { user: ada.id, agent: 'desk', jobId: id }]);

    const edit = (await ada.readLog(id)).items.find(({ type, args }) => type === 'tool_call' && args.path === 'log.md');
    const { definition } = toolsWith(lw.db, 'write').find(({ name }) => name === 'notes_edit');
    const again = await definition.run(edit.args, { user: ada, jobId: id, idempotencyKey: edit.callId });
    assert.equal(again, 'log.md is now at version 2.');
    assert.equal((await ada.readNote({ path: 'log' })).text, 'a\n$&\ufffd\ufffd\n');
  });
});
