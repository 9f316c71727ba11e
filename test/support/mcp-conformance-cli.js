// The command line of the official MCP conformance suite, made to start on Node 20 too.
// The suite imports `globSync`, which Node has since 22, and calls it only in commands that the tests do not use.
import { register } from 'node:module';

const suite = import.meta.resolve('@modelcontextprotocol/conformance/dist/index.js');
const moduleOf = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = moduleOf(`
  export * from 'node:fs';
  export { default } from 'node:fs';
  export function globSync() { throw new Error('this command of the suite needs globSync'); }`);

register(
  moduleOf(`
    export const resolve = (specifier, context, next) =>
      next(specifier === 'fs' && context.parentURL === ${JSON.stringify(suite)} ? ${JSON.stringify(fs)} : specifier, context);`),
);
await import(suite);
