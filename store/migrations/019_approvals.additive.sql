-- Every schema that a tool of this name has had. A stored call's hash covers its tool's schema, descriptions included,
-- so the earlier schema is needed to tell whether a deploy changed more than the wording.
create table longwatch.tool_schemas (
  tool text not null,
  hash text not null,
  input_schema json not null,
  primary key (tool, hash)
);

-- The admins have been told that no user has a role that may answer it.
alter table longwatch.approvals add column reported_unanswerable boolean not null default false;

create index on longwatch.approvals (seq) where status = 'pending' and approvers is not null and not reported_unanswerable;
