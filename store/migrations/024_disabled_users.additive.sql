alter table longwatch.users add column disabled boolean not null default false;
