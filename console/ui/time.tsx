import { useSyncExternalStore } from 'react';

function subscribe(tick: () => void): () => void {
  const timer = setInterval(tick, 1000);
  return () => clearInterval(timer);
}

/** Calls `read` with the current time every second, and re-renders only when its result changes. */
export function useClock<T extends string | boolean>(read: (now: number) => T): T {
  return useSyncExternalStore(subscribe, () => read(Math.floor(Date.now() / 1000) * 1000));
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

/** Such as `3 h`, or with two parts `2 d 23 h`. It is rounded down. */
export function duration(ms: number, parts = 1): string {
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first < 0) return '0 s';
  const counts = UNITS.slice(first, first + parts).map(([unit, size], at) => {
    const above = UNITS[first + at - 1]?.[1];
    return [Math.floor((at > 0 && above ? ms % above : ms) / size), unit] as const;
  });
  return counts.flatMap(([count, unit]) => (count > 0 ? `${count} ${unit}` : [])).join(' ');
}

/** Times are in this device's time zone. They name it, because a schedule or a colleague may go by another. */
function timeFormat(options: Intl.DateTimeFormatOptions): (iso: string) => string {
  const format = new Intl.DateTimeFormat(undefined, {
    hour: 'numeric',
    minute: '2-digit',
    timeZoneName: 'short',
    ...options,
  });
  return (iso) => format.format(new Date(iso));
}

/** Such as `Dec 26, 2026, 3:15:09 PM EST`. */
export const exactTime = timeFormat({ year: 'numeric', month: 'short', day: 'numeric', second: '2-digit' });

/** Such as `Dec 26, 3:15 PM EST`. */
export const shortTime = timeFormat({ month: 'short', day: 'numeric' });

/** Such as `3:15 PM EST`. */
export const clockTime = timeFormat({});

/** How long ago, or how long from now. */
export function Time({ at, className }: { at: string; className?: string }) {
  const text = useClock((now) => {
    const ms = now - Date.parse(at);
    return ms < -2000 ? `in ${duration(-ms)}` : ms < 60_000 ? 'just now' : `${duration(ms)} ago`;
  });
  return (
    <time className={className} dateTime={at} title={exactTime(at)}>
      {text}
    </time>
  );
}
