// How far a time zone's clocks are from UTC, and when that changes.

/** Clock changes are weeks apart, so none is missed by looking this often. */
const PROBE_MINUTES = 3 * 24 * 60;

/** Making a format takes far longer than using it. */
const formats = new Map<string, Intl.DateTimeFormat>();

/** How many minutes the zone's clocks are ahead of UTC. */
export function offsetAt(timeZone: string, time: Date | number): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  const [, sign = '+', hours = '0', minutes = '0'] = /([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
  return (Number(hours) * 60 + Number(minutes)) * (sign === '-' ? -1 : 1);
}

/** A process with newer time zone data may have stored a zone that this one does not know. */
export function isKnownZone(timeZone: string): boolean {
  try {
    return Number.isFinite(offsetAt(timeZone, 0));
  } catch {
    return false;
  }
}

/** A period with no clock change. `from` and `to` are minutes since 1970, and `to` is not part of it. */
export interface Period {
  from: number;
  to: number;
  offset: number;
}

/** Splits the minutes from `from` to `to` at each of the zone's clock changes. */
export function splitAtClockChanges(timeZone: string, from: number, to: number): Period[] {
  const offset = offsetAt(timeZone, from * 60_000);
  let change = from;
  // Steps up to the last minute with this offset, and halves the step whenever it would pass that.
  for (let step = PROBE_MINUTES; step > 0 && change < to;) {
    if (offsetAt(timeZone, (change + step) * 60_000) === offset) change += step;
    else step = Math.floor(step / 2);
  }
  if (++change >= to) return [{ from, to, offset }];
  return [{ from, to: change, offset }, ...splitAtClockChanges(timeZone, change, to)];
}
