-- A filter that few rows match would otherwise read all of a user's history to fill a page.
create index on longwatch.jobs (user_id, status, seq);
create index on longwatch.jobs (user_id, agent, seq);
create index on longwatch.approvals (user_id, status, seq);
drop index longwatch.approvals_user_id_seq_idx1;
