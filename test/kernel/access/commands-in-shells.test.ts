import { testInShells } from './shells.js';

// test/slow/commands has the longer search.
describe('command patterns, against what bash and sh really run', function () {
  testInShells(this, 60);
});
