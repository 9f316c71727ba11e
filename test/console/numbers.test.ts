import assert from 'node:assert/strict';
import { dollars, fileSize } from '../../console/ui/numbers.js';

describe("the console's numbers", () => {
  // The separators follow the machine's locale.
  const digits = (text: string) => text.replace(/\D+/g, ' ').trim();

  it('shows cents, groups thousands, and never shows a small sum as nothing', () => {
    const shown = [0, 0.000_004_26, 0.0042, 0.05, 0.5, 1_234_567.891].map((amount) => digits(dollars(amount)));
    assert.deepEqual(shown, ['0 00', '0 0000043', '0 0042', '0 05', '0 50', '1 234 567 89']);
  });

  it('moves a size to the next unit before it would read as a thousand', () => {
    assert.deepEqual(
      [999, 1500, 999_949, 999_950].map((bytes) => digits(fileSize(bytes))),
      ['999', '1 5', '999 9', '1'],
    );
  });
});
