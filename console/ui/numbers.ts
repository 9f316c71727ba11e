export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? '' : 's'}`;
}

/** Such as 12.4K. */
export function compact(count: number): string {
  return count.toLocaleString(undefined, { notation: 'compact', maximumFractionDigits: 1 });
}

export const tokenCount = (count: number) => `${compact(count)} tokens`;

/** Small sums keep enough digits not to read as nothing. */
export function dollars(amount: number): string {
  return `$${amount > 0 && amount < 0.1 ? amount.toFixed(4) : amount.toFixed(2)}`;
}
