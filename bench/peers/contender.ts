import type { Servers } from '../stack.js';

export interface Finished {
  answer: unknown;
  /** Its workflow in Temporal, if it has one. */
  workflowId?: string;
}

export interface Order {
  turns: number;
  jobs: number;
}

export interface Timing {
  ms: number;
  /** Of the first job. */
  workflowId?: string;
}

export interface Setup {
  servers: Servers;
  hasWrites: boolean;
}

export type Runner = (turns: number) => Promise<Finished>;

export const { servers, hasWrites } = JSON.parse(process.argv[2] ?? '{}') as Setup;

/** The tool that the model calls for a page. */
export const toolFor = (page: number) => (hasWrites && page % 3 === 0 ? 'write' : 'read');

let toolRuns = 0;

export function counted<Args extends unknown[], Result>(tool: (...args: Args) => Result) {
  return (...args: Args): Result => {
    toolRuns++;
    return tool(...args);
  };
}

/** Makes this process a contender: it times the jobs that its parent orders, and dies if one did not do its work. */
export function compete(run: Runner, answer: string): void {
  async function time({ turns, jobs }: Order): Promise<Timing> {
    toolRuns = 0;
    const began = performance.now();
    const finished = await Promise.all(Array.from({ length: jobs }, () => run(turns)));
    const ms = performance.now() - began;
    if (toolRuns !== turns * jobs || finished.some((job) => job.answer !== answer))
      throw new Error(`the tool ran ${toolRuns} times of ${turns * jobs}: ${JSON.stringify(finished[0])}`);
    return { ms, workflowId: finished[0]?.workflowId };
  }
  process.on('message', (order: Order) => void time(order).then((timing) => process.send?.(timing)));
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.send?.('ready');
}
