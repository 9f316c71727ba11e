// Starts a stack in the folder given as the argument, and prints its database's URL or the error's code.
// At Ctrl-C it prints whether the database still answers, and exits without stopping the stack.
import postgres from 'postgres';
import { codeOf } from '../../core/kernel/base/errors.js';
import { startLocalStack } from '../../workers/local/stack.js';

try {
  const stack = await startLocalStack({ dataDir: process.argv[2] ?? '', ui: false, preferUsualPorts: false });
  process.on('SIGINT', () => {
    void postgres(stack.databaseUrl)`select 'still answers' as word`.then(([row]) => {
      process.stdout.write(`${row?.word}\n`, () => process.exit(0));
    });
  });
  process.stdin.resume();
  console.log(stack.databaseUrl);
} catch (error) {
  console.log(codeOf(error));
}
