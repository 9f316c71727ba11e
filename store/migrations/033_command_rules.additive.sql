-- For a call that has a shell command: which of its parts were covered, and the patterns that the approval offers.
alter table longwatch.approvals add column command_parts json;
alter table longwatch.approvals add column pattern_offers json;

-- The argument and the pattern of a rule for commands. An older build never matches such a rule, because its hash differs.
alter table longwatch.standing_rules add column command json;
