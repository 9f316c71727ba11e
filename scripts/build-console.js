// Bundles the console into dist/console/. Nothing is inlined, since its content security policy allows only files.
import { createRequire } from 'node:module';
import { build } from 'vite';

// Markdown's parser decodes entities through `innerHTML` in a browser, which trusted types forbid. Node's build has a table.
const DECODER = 'decode-named-character-reference';

await build({
  configFile: false,
  root: 'console',
  logLevel: 'error',
  resolve: { alias: { [DECODER]: createRequire(import.meta.url).resolve(DECODER) } },
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.md' },
  },
});
