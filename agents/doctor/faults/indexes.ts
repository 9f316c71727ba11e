import { counted } from '../../../core/kernel/base/text.js';
import type { Fault } from '../fault.js';
import { nameOf, readTables, whyNoStatistics } from '../tables.js';

export const missingIndex: Fault = {
  name: 'missing_index',
  topic: 'indexes',
  title: 'missing index',
  description: 'A large table is scanned again and again for want of an index',
  prior: 0.1,
  sign: { name: 'large_tables_are_scanned', vital: 'tablesMostlyScanned', from: 1, otherwise: 0.2 },

  async examine({ sql, settings: { thresholds } }) {
    // The counters never fall. From Postgres 16, last_seq_scan tells when the scans have stopped.
    const tables = await readTables(
      sql,
      sql`s.seq_scan >= ${thresholds.scans}::bigint and s.seq_tup_read / nullif(s.seq_scan, 0) >= ${thresholds.scanRows}::bigint
        and s.seq_tup_read > coalesce(s.idx_tup_fetch, 0)
        and coalesce((to_jsonb(s) ->> 'last_seq_scan')::timestamptz > now() - interval '1 day', true)`,
    );
    const found = tables
      .toSorted((a, b) => b.scannedRows - a.scannedRows)
      .map((each) => ({
        key: `scans ${each.oid}`,
        text: `${nameOf(each)} has had ${counted(each.scans, 'sequential scan')}, of ${counted(each.scannedRows / each.scans, 'row')} on average`,
        targets: [],
        advice:
          'The statistics do not say which columns its queries filter on, so there is no remedy. ' +
          `EXPLAIN them, CREATE INDEX CONCURRENTLY, then run pg_stat_reset_single_table_counters(${each.oid}) and ANALYZE.`,
      }));
    return { found, unchecked: await whyNoStatistics(sql) };
  },
};
