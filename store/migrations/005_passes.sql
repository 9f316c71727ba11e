alter table longwatch.jobs add column event_count integer not null default 0;
