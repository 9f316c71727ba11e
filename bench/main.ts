// Measures the planner, and then steering, long jobs and sweeps on the local stack. With --planner it stops after the
// first. With --check, a missed target makes it exit non-zero.
import { timeLongJob } from './long-job.js';
import { comparePlanners, mean, timeLargestStep } from './planner.js';
import { percentile, startDev } from './stack.js';
import { endlessProvider, timeInterrupts, timeOutcomes } from './steering.js';
import { timeIdleSweep } from './sweeps.js';

let isMissed = false;

function report(what: string, value: number, target: number, detail: string): void {
  const isMet = value <= target;
  isMissed ||= !isMet;
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${what}: ${value.toFixed(2)} (target ${target}; ${detail})`);
}

function reportLatency(what: string, samples: number[], target: number): void {
  report(
    `${what}, p95 in ms`,
    percentile(samples, 0.95),
    target,
    `median ${percentile(samples, 0.5).toFixed(0)} of ${samples.length}`,
  );
}

function benchPlanner(): void {
  const stepMs: number[] = [];
  const families = comparePlanners(stepMs);
  const all = (key: 'ours' | 'greedy' | 'declared' | 'optimal') => families.flatMap((family) => family[key]);
  const [ours, greedy, declared] = [all('ours'), all('greedy'), all('declared')];
  const show = (ratios: number[]) => `${mean(ratios).toFixed(3)} (${Math.max(...ratios).toFixed(3)})`;
  console.log('Expected cost of a diagnosis over the optimal: mean (worst model)');
  console.table(
    Object.fromEntries(
      [...families, { name: 'all', ours, greedy, declared }].map((each) => [
        each.name,
        { planner: show(each.ours), 'no lookahead': show(each.greedy), 'declared gain': show(each.declared) },
      ]),
    ),
  );
  report(
    'planner over optimal, mean',
    mean(ours),
    1.1,
    `${ours.length} models, optimal cost ${mean(all('optimal')).toFixed(1)}`,
  );
  report('planner over optimal, worst model', Math.max(...ours), 1.1, `p95 ${percentile(ours, 0.95).toFixed(3)}`);
  const against = ours.map((ratio, at) => ratio / (declared[at] ?? Number.NaN));
  const count = (isCounted: (ratio: number) => boolean) => against.filter(isCounted).length;
  const tally = `cheaper on ${count((ratio) => ratio < 0.9999)} models, dearer on ${count((ratio) => ratio > 1.0001)}`;
  report('planner over declared gain, mean', mean(against), 0.99, tally);
  report(
    'a planning step, p95 in ms',
    percentile(stepMs, 0.95),
    5,
    `median ${percentile(stepMs, 0.5).toFixed(2)} of ${stepMs.length}`,
  );
  report('a planning step of the largest playbooks, in ms', timeLargestStep(), 200, 'the slowest shape, median of 5');
}

async function benchStack(): Promise<void> {
  const provider = await endlessProvider();
  const dev = await startDev(provider.url);
  try {
    // This also warms the code up. Cold, it would slow the long job's first hundred turns and flatter the ratio.
    const { id } = await timeLongJob(dev, 200);
    report('history of 200 turns, in KiB', (await dev.historyBytes(id)) / 1024, 600, '2 KB results');
    reportLatency('interrupt to closed connection', await timeInterrupts(dev, provider.events, 100), 250);
    for (const [kind, samples] of await timeOutcomes(dev, 100)) reportLatency(`${kind} to outcome`, samples, 150);

    const { hundreds } = await timeLongJob(dev, 2000);
    const ratio = (hundreds.at(-1) ?? Number.NaN) / (hundreds[0] ?? Number.NaN);
    report(
      '2,000 turns, last hundred over first',
      ratio,
      1.25,
      `ms a turn: ${hundreds.map((ms) => ms.toFixed(0)).join(' ')}`,
    );

    const [few, many] = [await timeIdleSweep(dev, 1000), await timeIdleSweep(dev, 10_000)];
    report('a sweep of 10,000 idle users, in s', many / 1000, 10, 'median of 5');
    report('that sweep over one of 1,000', many / few, 12, `${many.toFixed(0)} ms over ${few.toFixed(0)} ms`);
  } finally {
    await dev.stop();
    provider.close();
  }
}

benchPlanner();
if (!process.argv.includes('--planner')) await benchStack();
if (isMissed && process.argv.includes('--check')) process.exitCode = 1;
