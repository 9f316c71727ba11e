import { comparePlanners, mean, timeLargestStep } from './planner.js';
import { report } from './report.js';
import { percentile } from './stack.js';

export function benchPlanner(): void {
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
