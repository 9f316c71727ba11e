/** The titles of what an installation's `admin` was told about Temporal, oldest first. */
export async function lossesOf({ db, name }): Promise<string[]> {
  const told = await db`
    select title from longwatch.notifications where task_queue = ${name} and user_id = 'admin' and kind = 'system' order by seq`;
  return told.map(({ title }) => title).filter((title) => title.includes('Temporal'));
}
