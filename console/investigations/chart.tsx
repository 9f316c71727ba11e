import { useLayoutEffect, useRef, useState, type KeyboardEvent, type PointerEvent } from 'react';
import { Shape, strokeOf, Verdict } from './marks.js';
import { changesOf, isConfirmed, type Series } from './series.js';

const HEIGHT = 230;
const EDGE = { top: 16, right: 16, bottom: 32, left: 58 };
const TICK_PX = 30;

interface ChartProps {
  series: Series[];
  first: number;
  last: number;
  chosen: number;
  /** What a screen reader says of the chosen step. */
  description: string;
  onChoose: (step: number) => void;
}

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

export function Chart({ series, first, last, chosen, description, onChoose }: ChartProps) {
  const [ref, measured] = useWidth();
  const width = Math.max(measured, 200);
  const gap = (width - EDGE.left - EDGE.right) / Math.max(last - first, 1);
  const x = (step: number) => EDGE.left + (step - first) * gap;
  const y = (confidence: number) => EDGE.top + (1 - confidence) * (HEIGHT - EDGE.top - EDGE.bottom);
  const choose = (step: number) => onChoose(Math.max(first, Math.min(last, step)));
  const every = [1, 2, 5, 10, 20, 50, 100, 200].find((steps) => steps * gap >= TICK_PX) ?? 500;
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => first + at).filter((step) => step % every === 0);
  const band = Math.max(6, Math.min(gap, 24));

  function onPointer({ clientX, currentTarget }: PointerEvent) {
    choose(first + Math.round((clientX - currentTarget.getBoundingClientRect().left - EDGE.left) / gap));
  }

  function onKeyDown(event: KeyboardEvent) {
    const [before, after] = [chosen - 1, chosen + 1];
    const step = { ArrowLeft: before, ArrowDown: before, ArrowRight: after, ArrowUp: after, Home: first, End: last }[
      event.key
    ];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(step);
  }

  return (
    <div
      ref={ref}
      className="jobs-chart"
      role="slider"
      aria-label="Step"
      aria-valuemin={first}
      aria-valuemax={last}
      aria-valuenow={chosen}
      aria-valuetext={description}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onPointerDown={onPointer}
      onPointerMove={(event) => event.buttons === 1 && onPointer(event)}
    >
      <svg width={width} height={HEIGHT} aria-hidden>
        <rect x={x(chosen) - band / 2} width={band} height={HEIGHT} rx={5} fill="var(--accent-soft)" />
        {[0, 0.25, 0.5, 0.75, 1].map((level) => (
          <g key={level}>
            <path d={`M${EDGE.left} ${y(level)}H${width - EDGE.right}`} stroke="var(--line)" />
            <text x={EDGE.left - 16} y={y(level) + 4} textAnchor="end">
              {level * 100}%
            </text>
          </g>
        ))}
        <text x={EDGE.left - 16} y={HEIGHT - 7} textAnchor="end">
          Step
        </text>
        {ticks.map((step) => (
          <text key={step} x={x(step)} y={HEIGHT - 7} textAnchor="middle">
            {step}
          </text>
        ))}
        {series.map((each) => {
          // A rejected line ends at its mark, or it would hide the others along the bottom.
          const moves = each.points.map(({ step, confidence, standing }, at) => {
            const before = each.points[at - 1];
            const isJoined = before?.step === step - 1 && !(before.standing === 'rejected' && standing === 'rejected');
            return `${isJoined ? 'L' : 'M'}${x(step).toFixed(1)} ${y(confidence).toFixed(1)}`;
          });
          return <path key={each.name} d={moves.join('')} {...strokeOf(each.style)} />;
        })}
        {series.map((each) =>
          changesOf(each).map((point, at, changes) => {
            const place = { style: each.style, x: x(point.step), y: y(point.confidence) };
            const before = changes[at - 1];
            const isVerdict = isConfirmed(point) ? !before || !isConfirmed(before) : point.standing === 'rejected';
            const key = `${each.name} ${point.step}`;
            return isVerdict ? (
              <Verdict key={key} {...place} isConfirmed={isConfirmed(point)} />
            ) : (
              <Shape key={key} {...place} />
            );
          }),
        )}
      </svg>
    </div>
  );
}
