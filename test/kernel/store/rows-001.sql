-- Rows in the first schema's shape: one reply with a call that was edited and approved, and one that still waits.
insert into longwatch.migrations (version) values (1);

insert into longwatch.jobs (id, agent, user_id, task_queue, is_pass, capabilities, budget, lineage, prompted, status, run_id, head)
values ('job_1', 'desk', 'admin', 'longwatch', false, '["respond_to_approval"]', '{"maxTurns":50}', '{}', true, 'waiting', 'run', 'msg_1');

insert into longwatch.entries (id, job_id, attempt, turn, accepted, message)
values ('msg_1', 'job_1', 1, 1, true, '{"v":1,"role":"assistant","parts":[]}');

insert into longwatch.calls (id, job_id, entry_id, position, tool, effect, gated, args, args_hash, approved_hash, edited) values
  ('call_1', 'job_1', 'msg_1', 0, '"pay"', 'write', true, '{"amount":2}', 'v1:edited', 'v1:edited', true),
  ('call_2', 'job_1', 'msg_1', 1, '"pay"', 'write', true, '{"memo":"a\u0000b"}', 'v1:parked', null, false);

insert into longwatch.approvals (id, job_id, user_id, call_id, kind, status, reason, tool, args, args_hash, editable, edited_args, expires_at) values
  ('apr_1', 'job_1', 'admin', 'call_1', 'tool_call', 'approved', 'pay needs approval.', 'pay', '{"amount":1}', 'v1:proposed', '["amount"]', '{"amount":2}', now() + '1 day'),
  ('apr_2', 'job_1', 'admin', 'call_2', 'tool_call', 'pending', 'pay needs approval.', 'pay', '{"memo":"a\u0000b"}', 'v1:parked', '[]', null, now() + '1 day');
