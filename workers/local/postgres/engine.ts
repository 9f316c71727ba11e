import type { Child } from '../child.js';
import type { PostgresKind } from './cluster.js';

/** One way to run Postgres on a cluster's folder: a native server, or PGlite. */
export interface Engine {
  kind: PostgresKind;
  initialize(this: void, draft: string): Promise<void>;
  launch(folder: string, port: number): Child;
}
