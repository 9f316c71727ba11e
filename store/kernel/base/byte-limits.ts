import type { Fragment } from 'postgres';
import type { Sql } from './database.js';

interface ByteLimit {
  /** The order of the rows, such as sql`seq desc`. */
  order: Fragment;
  /** The columns that may be large. */
  columns: string[];
  maxBytes: number;
}

/**
 * Selects the first of a query's rows, ending with the one that brings their size to `maxBytes`. Each gets a column
 * `has_more`, which says whether the query had a row after it. The query is recursive so that Postgres does not
 * decompress and measure the rows that are left out.
 */
export function firstRowsUpTo<Row extends object>(sql: Sql, query: Fragment, { order, columns, maxBytes }: ByteLimit) {
  const sizes = columns.map((column) => sql`+ coalesce(octet_length(candidates.${sql(column)}::text), 0)`);
  return sql<(Row & { hasMore: boolean })[]>`
    with recursive candidates as (
      select row_number() over (order by ${order}) as place, * from (${query}) found
    ), taken (last, bytes) as (
      select 0::bigint, 0::bigint
      union all
      select place, bytes ${sql` `.join(sizes)} from taken join candidates on place = last + 1 where bytes < ${maxBytes}
    )
    select *, place < (select count(*) from candidates) as has_more from candidates
    where place <= (select max(last) from taken) order by place`;
}
