// Writes a note in a transaction that it never ends, says so, and waits to be killed.
import postgres from 'postgres';

await postgres(process.argv[2] ?? '').begin(async (sql) => {
  await sql`insert into notes values ('uncommitted')`;
  console.log('holding');
  await new Promise(() => process.stdin.resume());
});
