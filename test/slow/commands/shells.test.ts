import { testInShells } from '../../kernel/access/shells.js';

// Set COMMAND_CASES for a longer search still, after a change to the parser.
describe('command patterns, against many commands in bash and sh', function () {
  testInShells(this, Number(process.env.COMMAND_CASES ?? 400));
});
