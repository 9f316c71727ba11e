// A series is told from the others by its dashes and its shape as well as by its colour.
import type { SVGProps } from 'react';

const DASHES = [undefined, '7 4', '1 5', '10 4 1 4', undefined, '4 4', '1 5', '14 5'];
const SHAPES = [
  'M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0',
  'M-3.5-3.5h7v7h-7z',
  'M0-4.5 4.5 3.5h-9z',
  'M0-5 5 0 0 5-5 0z',
  'M0 4.5 4.5-3.5h-9z',
  'M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z',
  'M-3.5-4.5 4.5 0-3.5 4.5z',
  'M0-5.5 1.6-1.7 5.2-1.7 2.4 1 3.2 4.6 0 2.6-3.2 4.6-2.4 1-5.2-1.7-1.6-1.7z',
];

export function colourOf(style: number | undefined): string {
  return style === undefined ? 'var(--line-strong)' : `var(--series-${style + 1})`;
}

export function strokeOf(style: number | undefined): SVGProps<SVGPathElement> {
  return {
    fill: 'none',
    stroke: colourOf(style),
    strokeWidth: style === undefined ? 0.75 : 2,
    strokeDasharray: style === undefined ? undefined : DASHES[style],
    strokeLinecap: 'round',
    strokeLinejoin: 'round',
  };
}

interface MarkProps {
  style: number | undefined;
  x: number;
  y: number;
}

export function Shape({ style, x, y }: MarkProps) {
  return style !== undefined && <path d={SHAPES[style]} transform={`translate(${x} ${y})`} fill={colourOf(style)} />;
}

export function Verdict({ style, x, y, isConfirmed }: MarkProps & { isConfirmed: boolean }) {
  const colour = colourOf(style);
  return (
    <g transform={`translate(${x} ${y})`} strokeWidth={1.6} strokeLinecap="round">
      <circle r={7} fill={isConfirmed ? colour : 'var(--surface)'} stroke={colour} />
      <path
        d={isConfirmed ? 'M-3.2 0-1 2.4 3.2-2.4' : 'M-2.5-2.5l5 5m0-5-5 5'}
        fill="none"
        stroke={isConfirmed ? 'var(--surface)' : colour}
      />
    </g>
  );
}

export function Sample({ style }: { style: number | undefined }) {
  return (
    <svg width={40} height={14} aria-hidden>
      <path d="M1 7h38" {...strokeOf(style)} />
      <Shape style={style} x={20} y={7} />
    </svg>
  );
}
