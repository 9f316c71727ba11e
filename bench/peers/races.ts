import { report, type Target } from '../report.js';
import type { Dev } from '../stack.js';
import { withDelays } from './delays.js';
import { runRace, type Figures, type Name } from './race.js';

const WORDS = {
  short: 'time at 20 turns',
  long: 'time at 200 turns',
  crowd: 'turns a second',
  history: 'history at 200 turns',
};

/** Our figure, divided by theirs. */
const RATIOS: [ours: Name, what: keyof typeof WORDS, theirs: Name, target: Target][] = [
  ['Longwatch', 'short', '@temporalio/ai-sdk', 0.6],
  ['Longwatch', 'long', '@temporalio/ai-sdk', 0.3],
  ['Longwatch', 'long', 'Two empty activities', 1],
  ['Longwatch', 'crowd', '@temporalio/ai-sdk', { atLeast: 2 }],
  ['Longwatch', 'history', '@temporalio/ai-sdk', 0.01],
  ['Longwatch, 25 turns an activity', 'short', 'LangGraph', 1],
  ['Longwatch, 25 turns an activity', 'long', 'DBOS', 2],
  ['Longwatch, 25 turns an activity', 'crowd', 'LangGraph', { atLeast: 1 }],
  ['Longwatch, 25 turns an activity', 'history', '@temporalio/ai-sdk', 0.01],
];

/** A figure that the race did not measure is NaN, and is left out. */
function print(title: string, figures: Map<Name, Figures>, { hasTargets = false } = {}): void {
  const rows = [...figures].map(([name, { short, long, crowd, history, stored }]) => [
    name,
    {
      'ms a turn, of 20': Number(short.toFixed(1)),
      'ms a turn, of 200': Number(long.toFixed(1)),
      ...(!Number.isNaN(crowd) && { 'turns a second, 50 jobs': Math.round(crowd) }),
      'history, KiB': Math.round(history / 1024),
      'Postgres, KiB': Math.round(stored / 1024),
    },
  ]);
  console.log(title);
  console.table(Object.fromEntries(rows));
  for (const [ours, what, theirs, target] of RATIOS) {
    const ratio = (figures.get(ours)?.[what] ?? Number.NaN) / (figures.get(theirs)?.[what] ?? Number.NaN);
    if (hasTargets || !Number.isNaN(ratio))
      report(`${ours} over ${theirs}, ${WORDS[what]}`, ratio, hasTargets ? target : null);
  }
}

export async function benchPeers(dev: Dev): Promise<void> {
  const figures = await runRace(dev, { servers: dev, rounds: { short: 9, long: 3, crowd: 3 } });
  print('Every call is a read', figures, { hasTargets: true });
}

export async function benchWrites(dev: Dev): Promise<void> {
  const figures = await runRace(dev, { servers: dev, rounds: { short: 5, long: 1, crowd: 1 }, hasWrites: true });
  print('Every third call is an allowed write', figures);
}

export function benchDelay(dev: Dev): Promise<void> {
  return withDelays(dev, async (servers) => {
    const figures = await runRace(dev, { servers, rounds: { short: 3, long: 1, crowd: 0 } });
    print('Every call is a read, and the servers are far away', figures);
  });
}
