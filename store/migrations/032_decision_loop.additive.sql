-- What a phase of the decision loop has worked out, until the workflow has decided what follows.
alter table longwatch.investigations add column draft json;

-- The id of the user's own workflow that started the job as its child. Only that workflow may read the job's output.
alter table longwatch.jobs add column parent_workflow text;
