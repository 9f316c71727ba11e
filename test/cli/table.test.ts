import assert from 'node:assert/strict';
import { stripVTControlCharacters } from 'node:util';
import { table } from '../../cli/kernel/base/output.js';

describe("the command line's tables", () => {
  it('line up wide characters, emoji and combining accents', () => {
    const rows = ['日本語', '🙂', 'Zoe\u0308'].map((name) => [name, 'x']);

    const lines = stripVTControlCharacters(table(['NAME', 'ID'], rows)).split('\n');

    assert.deepEqual(lines, ['NAME    ID', '日本語  x', '🙂      x', 'Zoe\u0308     x']);
  });
});
