-- A note's text is cleaned of NUL and half surrogate pairs before it is stored, so it can be `text`.

-- A user's private notes, or with the id '' the shared ones. Every change locks this row first.
create table longwatch.note_owners (
  id text primary key,
  user_id text references longwatch.users on delete cascade,
  revision integer not null default 0,
  count integer not null default 0,
  bytes integer not null default 0
);

create table longwatch.notes (
  id bigint generated always as identity primary key,
  owner text not null references longwatch.note_owners on delete cascade,
  -- The path in lower case. It and `words` are made in code, so the database's locale plays no part.
  key text collate "C" not null,
  path text not null,
  version integer not null,
  deleted boolean not null,
  bytes integer not null,
  words tsvector not null,
  unique (owner, key)
);

create index on longwatch.notes using gin (words);

create table longwatch.note_versions (
  note_id bigint not null references longwatch.notes on delete cascade,
  version integer not null,
  -- Null for a deletion.
  text text,
  author json not null,
  written_at timestamptz not null default clock_timestamp(),
  primary key (note_id, version)
);
