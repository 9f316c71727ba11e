import { afterTest } from './cleanup.js';
import { uniqueName } from './longwatch.js';
import { sharedServers } from './servers.js';

/** An empty database on the shared Postgres, which is dropped after the test. PGlite cannot make one. */
export async function newDatabase() {
  const { db, env } = await sharedServers();
  const name = uniqueName('db');
  await db`create database ${db(name)}`;
  afterTest(() => db`drop database ${db(name)} with (force)`);
  return { name, url: Object.assign(new URL(env.DATABASE_URL), { pathname: name }).href };
}
