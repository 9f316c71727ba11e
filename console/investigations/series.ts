import type { Belief, Receipt } from '../../core/investigations/receipts.js';

/** The number of colours, dash patterns and shapes. */
const MAX_STYLED = 8;

export interface Point extends Pick<Belief, 'standing' | 'confidence'> {
  step: number;
}

export interface Series {
  name: string;
  /** One for each step at which the hypothesis was active. */
  points: Point[];
  /** An index into the styles. The least likely hypotheses have none, and are drawn faintly. */
  style?: number;
}

export function isConfirmed({ standing }: Pick<Belief, 'standing'>): boolean {
  return standing === 'confirmed' || standing === 'mended';
}

export function seriesOf(steps: Receipt[]): Series[] {
  const byName = new Map<string, Series>();
  for (const { step, beliefs } of steps) {
    for (const { hypothesis: name, standing, confidence } of beliefs) {
      const series = byName.get(name) ?? { name, points: [] };
      byName.set(name, series);
      if (standing !== 'dormant') series.points.push({ step, standing, confidence });
    }
  }
  const all = [...byName.values()];
  const peaks = new Map(all.map((each) => [each, Math.max(-1, ...each.points.map(({ confidence }) => confidence))]));
  const leading = all.toSorted((a, b) => (peaks.get(b) ?? 0) - (peaks.get(a) ?? 0)).slice(0, MAX_STYLED);
  // In the playbook's order, so that a line keeps its look as confidence changes.
  all.filter((each) => leading.includes(each)).forEach((each, at) => (each.style = at));
  return all;
}

/** The first point, and each at which something changed. */
export function changesOf({ points }: Series): Point[] {
  return points.filter(
    ({ standing, confidence }, at) =>
      standing !== points[at - 1]?.standing || confidence !== points[at - 1]?.confidence,
  );
}
