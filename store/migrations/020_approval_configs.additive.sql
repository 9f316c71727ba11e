-- A digest of the config under which the approval was opened or last checked. A starting worker checks only those with
-- another digest, or with none, as from an older build.
alter table longwatch.approvals add column config_digest text;
