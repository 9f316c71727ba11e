alter table longwatch.notifications
  -- What a system notification reports, and about which channel, webhook, call or the like.
  add column topic text,
  add column subject text,
  -- The approval whose call it reports on. Older workers drop a delivery whose `approval_id` is no longer pending.
  add column reported_approval_id text,
  -- When a worker saw that its condition had ended. It then stays resolved, even if the condition comes back.
  add column resolved_at timestamptz;

-- Earlier notifications are known by their titles.
update longwatch.notifications set topic = case
    when title::text like '"% is suspended"' then 'agent_suspended'
    when title::text like '"Passes of % keep failing"' then 'passes_failing'
    when title::text like '"A pass of % needs you"' then 'pass_stopped'
    when title::text like '"% has set % aside"' then 'events_set_aside'
    when title::text like '"Nobody can answer an approval of %' then 'no_approver'
    when title::text like '"Your % channel is not getting notifications"' then 'channel_failing'
    when title::text like '"Your % webhook refused a delivery"' and body::text like '"A request to%' then 'unverified_refusals'
    when title::text like '"Your % webhook refused a delivery"' then 'verified_refusals'
    when title::text like '"Some % did not load as they are"' then 'load_warnings'
  end,
  subject = coalesce(
    substring(title::text from '^"Some (skills|MCP tools) of '), substring(body::text from '(?:apr|chan|hook)_[0-9a-f]{20}'))
where kind = 'system';

create index on longwatch.notifications (topic, task_queue) where topic is not null and resolved_at is null;

-- The message is on the user's devices, and is to be cleared from them once its notification is resolved.
alter table longwatch.deliveries add column is_clearable boolean not null default false;
create index on longwatch.deliveries (task_queue) where is_clearable;

create index on longwatch.channels (id) where failures > 0 and target is not null;

-- One line that says what happened.
alter table longwatch.events add column summary json;

-- The newest deliveries to each webhook, whatever came of them. No payload is kept.
create table longwatch.webhook_deliveries (
  seq bigint generated always as identity primary key,
  webhook_id text not null references longwatch.webhooks on delete cascade,
  is_verified boolean not null,
  delivery_id text,
  -- 'accepted', 'duplicate' or 'refused'. Only a refusal has a code.
  outcome text not null,
  code text,
  received_at timestamptz not null
);

create index on longwatch.webhook_deliveries (webhook_id, is_verified, seq);

insert into longwatch.webhook_deliveries (webhook_id, is_verified, delivery_id, outcome, code, received_at)
select webhook_id, is_verified, delivery_id, 'refused', code, refused_at from longwatch.webhook_refusals order by seq;
