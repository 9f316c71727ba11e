-- The newest deliveries that each webhook refused. No payload is kept.
create table longwatch.webhook_refusals (
  seq bigint generated always as identity primary key,
  webhook_id text not null references longwatch.webhooks on delete cascade,
  -- Whether its signature was right. If not, anyone who knows the URL may have sent it.
  is_verified boolean not null,
  delivery_id text,
  code text not null,
  message text not null,
  refused_at timestamptz not null
);

create index on longwatch.webhook_refusals (webhook_id, is_verified, seq);

-- When the owner was last notified of each sort of refusal.
alter table longwatch.webhooks
  add column verified_refusal_notified_at timestamptz,
  add column unverified_refusal_notified_at timestamptz;
