import type postgres from 'postgres';
import { visible } from '../../core/kernel/base/text.js';

export interface Table {
  oid: number;
  /** With its schema, quoted as SQL needs. */
  table: string;
  liveRows: number;
  deadRows: number;
  vacuums: number;
  scans: number;
  scannedRows: number;
}

/** The database's own tables `s` for which `condition` holds. */
export function readTables(sql: postgres.ISql, condition: postgres.Fragment) {
  return sql<Table[]>`
    select s.relid::bigint::float8 as oid, format('%I.%I', s.schemaname, s.relname) as table,
      s.n_live_tup::float8 as live_rows, s.n_dead_tup::float8 as dead_rows, s.vacuum_count::float8 as vacuums,
      s.seq_scan::float8 as scans, s.seq_tup_read::float8 as scanned_rows
    from pg_stat_user_tables s join pg_class c on c.oid = s.relid
    where c.relpersistence <> 't' and c.relkind in ('r', 'm') and ${condition}`;
}

export async function whyNoStatistics(sql: postgres.ISql): Promise<string | undefined> {
  const [row] = await sql<{ isOn: boolean }[]>`select current_setting('track_counts')::boolean as is_on`;
  return row?.isOn ? undefined : 'the server keeps no statistics of its tables; turn track_counts on';
}

export const nameOf = ({ table }: Pick<Table, 'table'>) => `table ${visible(table)}`;
