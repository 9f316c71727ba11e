// Tests the test: damages Longwatch's database from outside, in ways that the rules must notice.
import postgres from 'postgres';
import type { Plan, PlannedJob, Script } from './plan.js';
import { CHANGED_TOOL } from './versions.js';
import type { Rule, Violation } from './violations.js';

const job = (script: Script): PlannedJob => ({ user: 'ada', agent: 'clerk', purpose: 'load', script, steering: [] });

const reads = (name: string, length: number): Script => ({
  name,
  turns: Array.from({ length }, (_, at) => [{ tool: 'look', args: { op: `${name}.${at}`, amount: 1 } }]),
});

/** The worker of `reading` is killed in its third turn, and that of `paying` just after it has paid. The last two jobs fail, because the model is down. */
export const SABOTAGE_PLAN: Plan = {
  jobs: [
    { ...job(reads('reading', 3)), agent: 'quick_clerk' },
    job(reads('logging', 2)),
    job({ name: 'paying', turns: [[{ tool: 'pay', args: { op: 'paying.0', amount: 1 } }]] }),
    job({ name: 'mailing', turns: [[{ tool: CHANGED_TOOL, args: { op: 'mailing.0', amount: 1 } }]] }),
    job({ name: 'unknown_agent', turns: [], outageAt: 1 }),
    job({ name: 'workflow_lost', turns: [], outageAt: 1 }),
  ],
  faults: [
    { kind: 'kill_in_reads', beforeJob: 0, worker: 0, forMs: 0 },
    { kind: 'kill_after_effect', beforeJob: 0, worker: 0, forMs: 0 },
  ],
  hasSchedules: false,
  decide: (_, nth) => ({ decision: nth === 1 ? 'approve' : 'deny', afterMs: 0 }),
};

const trigger = (name: string, when: string, body: string) => `
  create function ${name}() returns trigger language plpgsql as $$ begin ${body}; return new; end $$;
  create trigger ${name} before ${when} execute function ${name}()`;

const isOfJob = (name: string) => `new.job_id in (select id from longwatch.jobs where request_id = '${name}')`;

/** Each with the rule that it must break, and the start of each violation that it must cause. */
const DAMAGE: { sql: string; rule: Rule; violations: string[] }[] = [
  {
    sql: trigger('forget_intent', 'update on longwatch.calls for each row', 'new.runs := 0'),
    rule: 'repeated',
    violations: ['paying.0 started 2 times'],
  },
  {
    // The first turn is lost as the second is stored. Its worker has it in memory, and the next worker does not.
    sql: trigger(
      'forget_turn',
      'insert on longwatch.entries for each row when (new.turn = 2)',
      `update longwatch.entries set message = '{"v": 1, "role": "user", "text": "Sabotaged."}'
       where job_id = new.job_id and turn = 1 and ${isOfJob('reading')}`,
    ),
    rule: 'repeated_turn',
    violations: ['reading took turn 2 again'],
  },
  {
    sql: trigger(
      'damage_log',
      'insert on longwatch.log for each row',
      `if ${isOfJob('logging')} then
         if new.entry->>'type' = 'tool_result' then new.entry := jsonb_set(new.entry::jsonb, '{callId}', '"other"'); end if;
         if new.entry->>'turn' = '2' then new.entry := jsonb_set(new.entry::jsonb, '{turn}', '1'); end if;
       end if`,
    ),
    rule: 'wrong_log',
    violations: ['logging has the turns 1 1 3', 'logging has 0 results', 'logging has a result for other'],
  },
  {
    // The call looks as if it was made with a schema that no worker has.
    sql: trigger(
      'change_hash',
      `insert on longwatch.calls for each row when (new.tool::text = '"${CHANGED_TOOL}"')`,
      'new.args_hash := reverse(new.args_hash)',
    ),
    rule: 'deploy',
    violations: ['mailing.0 was withdrawn'],
  },
  ...(['unknown_agent', 'workflow_lost'] as const).map((code) => ({
    sql: trigger(
      `fail_with_${code}`,
      `update on longwatch.jobs for each row when (new.request_id = '${code}' and new.status = 'failed')`,
      `new.error := '{"code": "${code}", "message": "Sabotaged."}'`,
    ),
    rule: code === 'unknown_agent' ? ('deploy' as const) : ('stuck' as const),
    violations: [`${code} `],
  })),
  {
    sql: `update longwatch.agents set settings = '{}', paused = false, pause_wanted = false, version = version + 1
          where id = 'diary'`,
    rule: 'lost_setting',
    violations: ['diary.enabled', 'diary.schedule', 'diary.group'],
  },
  {
    sql: `delete from longwatch.pass_states where agent = 'diary'`,
    rule: 'lost_setting',
    violations: ['diary.state', 'diary.mine.enabled', 'diary.mine.schedule'],
  },
];

export async function sabotage(databaseUrl: string): Promise<void> {
  const sql = postgres(databaseUrl, { max: 1 });
  for (const damage of DAMAGE) await sql.unsafe(damage.sql);
  await sql.end();
}

/** The violations that the damage should have caused, and did not. */
export function findUnnoticed(found: Violation[]): string[] {
  return DAMAGE.flatMap(({ rule, violations }) =>
    violations.filter((start) => !found.some((each) => each.rule === rule && each.what.startsWith(start))),
  );
}
