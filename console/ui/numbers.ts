// Every number in the console goes through here, so that the same amount looks the same on every page.

/** Such as 12,400. */
export function whole(count: number): string {
  return count.toLocaleString();
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Such as 12.4K. */
export function compact(count: number): string {
  return count.toLocaleString(undefined, { notation: 'compact', maximumFractionDigits: 1 });
}

export const tokenCount = (count: number) => `${compact(count)} ${count === 1 ? 'token' : 'tokens'}`;

const CENTS = new Intl.NumberFormat(undefined, { style: 'currency', currency: 'USD' });
const BELOW_A_CENT = new Intl.NumberFormat(undefined, {
  style: 'currency',
  currency: 'USD',
  maximumSignificantDigits: 2,
});

/** Such as $1,234.50. Less than a cent keeps two digits, as in $0.0042, so that it does not read as nothing. */
export function dollars(amount: number): string {
  return (amount > 0 && amount < 0.01 ? BELOW_A_CENT : CENTS).format(amount);
}

/** Such as 1.5 MB. */
export function fileSize(bytes: number): string {
  if (bytes < 1000) return counted(bytes, 'byte');
  const [unit, size] = bytes < 999_950 ? ['kilobyte', 1e3] : ['megabyte', 1e6];
  return (bytes / size).toLocaleString(undefined, { style: 'unit', unit, maximumFractionDigits: 1 });
}
