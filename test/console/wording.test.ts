import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { withoutArgumentPaths, withoutFieldPaths, withoutSettingNames } from '../../console/ui/wording.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import { withoutCommands } from '../../core/notifications/commands.js';
import { anyText, check } from '../support/properties.js';

/** A message, what a member reads, and what an admin reads if that differs. */
const COMMANDS = [
  [
    'too many. Revoke one with `longwatch rules revoke`, or not.',
    'too many. Revoke one on the Standing rules page, or not.',
  ],
  ['no such token. `longwatch tokens` lists the ids.', 'no such token. The Tokens page lists the ids.'],
  [
    'New passes handle them; `longwatch events --status set_aside` lists any others.',
    'New passes handle them; the Events page lists any others.',
  ],
  [
    'Delivery failed. To try it:\nnpx longwatch channels test ch_1',
    'Delivery failed. To try it, go to the Channels page.',
  ],
  [
    'It waits. To answer:\nnpx longwatch approvals\nnpx longwatch approve apr_1\nThat is all.',
    "It waits. To answer, go to the console's Inbox page.\nThat is all.",
  ],
  ['It was reset. Use `longwatch retry` to resume it. Good.', "It was reset. Go to the job's page to resume it. Good."],
  [
    'Nobody can. Give someone the role:\nnpx longwatch users set <user> --role finance\n',
    'Nobody can. Ask an admin for help.',
    'Nobody can. Give someone the role on the Users page.',
  ],
  [
    'It stopped. Fix the API key, then run `longwatch agents enable desk`.',
    'It stopped. Ask an admin for help.',
    "It stopped. Fix the API key, then enable it on the agent's page.",
  ],
  [
    'it was restored. Run `longwatch restored` first. Then run `longwatch doctor`. Sorry.',
    'it was restored. Ask an admin for help. Sorry.',
    'it was restored. Run `longwatch restored` first. Then run `longwatch doctor`. Sorry.',
  ],
  [
    'Some are left out. `longwatch doctor` lists them.',
    'Some are left out.',
    'Some are left out. `longwatch doctor` lists them.',
  ],
];

function refusalOf(schema, value) {
  try {
    parseOrThrow(schema, value);
  } catch (error) {
    return withoutFieldPaths(error.message).replace('. Correct it and try again.', '');
  }
  return 'accepted';
}

describe("the console's wording of the API's messages", () => {
  it('points to a page instead of a command, and shows other commands only to admins', () => {
    for (const [message, member, admin = member] of COMMANDS) {
      assert.equal(withoutCommands(message, false), member);
      assert.equal(withoutCommands(message, true), admin);
    }
  });

  it('never shows a member a command, whatever is around it', () => {
    const parts = fc.array(fc.constantFrom(...COMMANDS.map(([message]) => message), 'A fact.', 'Version 1.2 is out!'));
    return check(
      fc.property(parts, fc.constantFrom(' ', '\n', '\n\n'), (each, gap) =>
        assert.doesNotMatch(withoutCommands(each.join(gap), false), /longwatch|npx/),
      ),
    );
  });

  it('keeps a fact that only quotes a command', () => {
    const error = 'The backup failed while running `longwatch migrate`, and 3 rows were lost.';
    assert.equal(withoutCommands(error, false), error);
  });

  it('leaves text with no command as it is', () =>
    check(fc.property(anyText, (text) => assert.equal(withoutCommands(text, false), text))));

  it('names a setting in words, unless it is a path in the config', () => {
    assert.equal(withoutSettingNames('maxCostUsd is spent (2 of 2)'), 'the cost limit is spent (2 of 2)');
    assert.equal(withoutSettingNames("the agent's hasWork failed"), "the agent's check for work failed");
    assert.equal(withoutSettingNames('agents.desk.hasWork crashed'), 'agents.desk.hasWork crashed');
  });

  it("calls a tool's argument by its own name, even if a form of the console has a field of that name", () => {
    assert.equal(withoutArgumentPaths('invalid arguments: id: must be a number'), 'the id must be a number');
  });

  it('names a wrong field in words, and says what is wrong without the terms of zod', () => {
    const schema = z
      .object({
        timeZone: z.string().min(1).max(2000),
        dailyBudget: z.object({ maxCostUsd: z.number().positive().max(0.5), maxTokens: z.int() }).partial(),
        kinds: z.array(z.enum(['agent', 'system'])).max(1),
        schedule: z.object({ cron: z.string().refine(() => false, 'February has no day 30') }),
      })
      .partial();
    for (const [value, expected] of [
      [{ timeZone: '' }, 'the time zone must not be empty'],
      [{ timeZone: 'x'.repeat(2001) }, 'the time zone must have at most 2,000 characters'],
      [{ timeZone: 1 }, 'the time zone must be text'],
      [{ dailyBudget: { maxCostUsd: 1 } }, 'the cost limit must be at most 0.5'],
      [
        { dailyBudget: { maxCostUsd: 0, maxTokens: 1.5 } },
        'the cost limit must be above 0; the token limit must be a whole number',
      ],
      [{ kinds: ['other'] }, 'the kinds must be agent or system'],
      [{ kinds: ['agent', 'agent'] }, 'the kinds must have at most 1 item'],
      [{ schedule: {} }, 'the cron expression is required'],
      [{ schedule: { cron: '0 0 30 2 *' } }, 'the cron expression: February has no day 30'],
    ])
      assert.equal(refusalOf(schema, value), expected);
  });
});
