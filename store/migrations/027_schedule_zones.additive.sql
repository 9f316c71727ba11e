-- The time zones of the users who follow the agent's schedule. Its Temporal Schedule fires only for these.
-- Null until they have been worked out, as for an agent that an older build published. It then fires for every zone.
alter table longwatch.agents add column schedule_zones text[];
