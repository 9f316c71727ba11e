// A browser's own list has names that IANA replaced years ago, such as Asia/Calcutta and Europe/Kiev.
import NAMES from '@vvo/tzdb/time-zones-names.json' with { type: 'json' };
import { tryOr } from '../../core/kernel/base/errors.js';

const ZONES = ['UTC', ...NAMES];

function browserName(timeZone: string): string | undefined {
  return tryOr(() => new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone, undefined);
}

/** The name that a zone has today. An unknown one is returned as it is. */
export function currentZoneName(zone: string): string {
  if (ZONES.includes(zone)) return zone;
  const same = browserName(zone);
  return (same && ZONES.find((each) => browserName(each) === same)) || zone;
}

export const DEVICE_ZONE = currentZoneName(new Intl.DateTimeFormat().resolvedOptions().timeZone);

/** Such as `America/New York`. */
export function zoneLabel(zone: string): string {
  return currentZoneName(zone).replaceAll('_', ' ');
}

/** The options of a `Select`, which begin with the saved zone and this device's. */
export function zoneOptions(saved: string): [zone: string, label: string][] {
  return [...new Set([currentZoneName(saved), DEVICE_ZONE, ...ZONES])].map((zone) => [zone, zoneLabel(zone)]);
}
