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

export function exactTime(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
}

/** Such as `Dec 26, 3:15 PM`. */
export function shortTime(iso: string): string {
  return new Date(iso).toLocaleString(undefined, {
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
  });
}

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
