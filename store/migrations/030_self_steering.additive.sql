-- The sources of untrusted content that a revision's text may hold. They mark each job that is sent it.
alter table longwatch.orientations add column untrusted text[] not null default '{}';

create index on longwatch.orientations (author_job) where author_job is not null;
