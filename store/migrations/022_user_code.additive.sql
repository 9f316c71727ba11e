-- Tries of the user's functions are counted before they start. One that never ends has lost its worker.
alter table longwatch.jobs add column open_tries json not null default '{}';
alter table longwatch.calls add column ended_runs integer not null default 0;
alter table longwatch.pass_states add column open_checks integer not null default 0;

-- Functions that keep losing their worker. It is empty while nothing crashes.
create table longwatch.suspects (
  task_queue text not null,
  -- A digest of the agent, its config and the function's name.
  code text not null,
  -- A digest of the job, call or user that it ran for. Empty in the row about the function as a whole.
  subject text not null,
  -- How the try that has not ended was isolated: 'apart' or 'alone'.
  open_try text,
  losses integer not null default 0,
  crashes integer not null default 0,
  blocked_until timestamptz,
  updated_at timestamptz not null default now(),
  primary key (task_queue, code, subject)
);
