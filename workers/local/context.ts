import type { Ports } from './ports.js';
import type { Supervisor } from './supervisor.js';

/** What finding or installing a server's program needs. */
export interface InstallContext {
  env: NodeJS.ProcessEnv;
  progress: (line: string) => void;
  supervisor: Supervisor;
}

/** What starting a server needs. */
export interface StackContext extends InstallContext {
  dataDir: string;
  ports: Ports;
}
