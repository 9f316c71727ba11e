import { NumberTable } from '../ui/layout.js';

interface Series {
  name: string;
  colour: string;
  /** One for each day. */
  values: number[];
}

interface ChartProps {
  title: string;
  note?: string;
  /** In UTC, oldest first. */
  days: string[];
  series: Series[];
  format: (value: number) => string;
  formatTotal: (total: number) => string;
  /** The values are counts, so the axis uses whole numbers only. */
  isWhole?: boolean;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function dayName(day: string | undefined): string {
  return new Date(day ?? 0).toLocaleDateString(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });
}

/** The least round number that is not below `value`. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 5].find((step) => step * unit >= value) ?? 10);
}

/** Stacked bars, one for each day. Only the bars are stretched to fit, so the labels keep their size on a phone. */
export function DayChart({ title, note, days, series, format, formatTotal, isWhole }: ChartProps) {
  const on = (at: number, some = series) => sum(some.map(({ values }) => values[at] ?? 0));
  const totals = days.map((_, at) => on(at));
  const activeDays = [...days.keys()].filter((at) => on(at) > 0);
  const most = Math.max(...totals);
  const top = 2 * roundUp(Math.max(most / 2, isWhole || most === 0 ? 1 : 0.0001));
  const total = formatTotal(sum(totals));
  const peak = most > 0 ? `, and most on ${dayName(days[totals.indexOf(most)])}, with ${formatTotal(most)}` : '';
  const describe = (at: number) => series.map(({ name, values }) => `${name} ${format(values[at] ?? 0)}`).join(', ');
  return (
    <figure className="card stack agents-chart" aria-label={title}>
      <figcaption className="row apart">
        <div>
          <h3 className="muted small">{title}</h3>
          <strong className="number">{total}</strong>
        </div>
        <div className="row small muted">
          {note}
          {series.length > 1 &&
            series.map(({ name, colour, values }) => (
              <span key={name} className="agents-key number">
                <span style={{ background: colour }} />
                {format(sum(values))} {name.toLowerCase()}
              </span>
            ))}
        </div>
      </figcaption>
      <div
        className="agents-plot muted number"
        role="img"
        aria-label={`${title} by day in UTC: ${total} in all${peak}.`}
      >
        <div className="agents-scale">
          <span>{format(top)}</span>
          <span>{format(top / 2)}</span>
          <span>0</span>
        </div>
        <svg viewBox={`0 0 ${days.length} 100`} preserveAspectRatio="none">
          {[0, 50, 100].map((y) => (
            <line key={y} x2={days.length} y1={y} y2={y} stroke="var(--line)" vectorEffect="non-scaling-stroke" />
          ))}
          {days.map((day, at) => (
            <g key={day}>
              <title>{`${dayName(day)}: ${describe(at)}`}</title>
              <rect className="agents-day" x={at} width={1} height={100} fill="transparent" />
              {series.map(({ name, colour, values }, layer) => (
                <rect
                  key={name}
                  style={{ fill: colour }}
                  x={at + 0.15}
                  width={0.7}
                  y={100 - (100 * on(at, series.slice(0, layer + 1))) / top}
                  height={(100 * (values[at] ?? 0)) / top}
                />
              ))}
            </g>
          ))}
        </svg>
        <div className="agents-days">
          <span>{dayName(days[0])}</span>
          <span>Days in UTC</span>
          <span>{dayName(days.at(-1))}</span>
        </div>
      </div>
      <details className="small">
        <summary>As a table</summary>
        <NumberTable label={`${title} by day`} columns={['Day (UTC)', ...series.map(({ name }) => name)]}>
          <tbody>
            {activeDays.toReversed().map((at) => (
              <tr key={days[at]}>
                <th scope="row">{dayName(days[at])}</th>
                {series.map(({ name, values }) => (
                  <td key={name}>{format(values[at] ?? 0)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </NumberTable>
      </details>
    </figure>
  );
}
