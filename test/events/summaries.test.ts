import assert from 'node:assert/strict';
import { summaryOf } from '../../core/events/summary.js';
import { shell } from '../cli/helpers.js';
import { served } from '../kernel/http/helpers.js';
import { installation } from '../support/longwatch.js';

const repository = { full_name: 'acme/shop', name: 'shop', description: 'Our shop' };
const github = (more: object) => ({ repository, sender: { login: 'dev-1' }, ...more });
const pull_request = { number: 7, title: 'Fix totals' };

describe("an event's summary", () => {
  const cases: [string, unknown, string][] = [
    ['star.created', github({ action: 'created' }), 'dev-1 starred acme/shop'],
    [
      'pull_request.closed',
      github({ action: 'closed', pull_request: { ...pull_request, merged: true } }),
      'dev-1 merged pull request #7 “Fix totals” in acme/shop',
    ],
    [
      'pull_request_review.submitted',
      github({ action: 'submitted', pull_request, review: { state: 'changes_requested' } }),
      'dev-1 asked for changes to pull request #7 “Fix totals” in acme/shop',
    ],
    [
      'push',
      github({ ref: 'refs/heads/main', forced: true, commits: [{}, {}], head_commit: { message: 'Round\n\nWhy' } }),
      'dev-1 force-pushed 2 commits up to “Round” to the branch main in acme/shop',
    ],
    ['push', github({ ref: 'refs/tags/v1', deleted: true }), 'dev-1 deleted the tag v1 in acme/shop'],
    ['merge_group.destroyed', github({ action: 'destroyed' }), 'dev-1 destroyed merge group in acme/shop'],
    ['constructor.toString', github({ action: 'constructor' }), 'dev-1 constructor constructor in acme/shop'],
    ['ticket.opened', { id: 4, ticket: { subject: 'Cannot\nsign in' } }, 'Ticket opened: Cannot sign in'],
    ['pipeline', { project: repository, status: 'failed' }, 'Pipeline: status failed'],
    [
      'invoice.payment_failed',
      { id: 'e1', data: { customer_id: 'c', amount_due: 49 } },
      'Invoice payment failed: amount due 49',
    ],
    ['tick', null, 'Tick'],
    ['note', 'Call back', 'Note: Call back'],
  ];
  for (const [type, payload, line] of cases)
    it(`reads ${line}`, () => assert.equal(summaryOf({ type, payload }), line));

  it('is short for a huge payload', () => {
    const payload = Object.fromEntries(Array.from({ length: 200_000 }, (_, n) => [`field${n}`, 'x'.repeat(99)]));
    assert.equal(summaryOf({ type: 'dump', payload }).length, 201);
  });
});

describe('the list of events', () => {
  it('is filtered by decision before it is paged, and summarises events that an older build stored', async () => {
    const lw = await installation();
    const { member } = await served(lw);
    const tickets = ['a', 'b', 'c', 'd'].map((title) => ({ source: 'desk', type: 'ticket', payload: { title } }));
    const { ids } = (await member.post('/api/events', tickets)).body;
    await lw.db`
      insert into longwatch.event_states (event_id, agent, user_id, event_seq, status, decision)
      select id, 'decider', user_id, seq, 'done', to_json(case when id in (${ids[0]}, ${ids[2]}) then 'notify' else 'ignore' end)
      from longwatch.events where user_id = ${member.id}`;
    await lw.db`update longwatch.events set summary = null where id = ${ids[0]}`;

    const first = (await member.get('/api/events?decision=notify&limit=1')).body;
    const second = (await member.get(`/api/events?decision=notify&cursor=${first.next}`)).body;

    assert.deepEqual(
      [...first.items, ...second.items].map(({ summary }) => summary),
      ['Ticket: c', 'Ticket: a'],
    );
    const cli = shell({ LONGWATCH_URL: member.url, LONGWATCH_TOKEN: member.token });
    const { stdout } = await cli.run('events', '--decision', 'ignore');
    assert.deepEqual(stdout.match(/Ticket: \w/g), ['Ticket: d', 'Ticket: b']);
  });
});
