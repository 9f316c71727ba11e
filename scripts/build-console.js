// Bundles the console into dist/console/. Nothing is inlined, since its content security policy allows only files.
import { build } from 'vite';

await build({
  configFile: false,
  root: 'client/console',
  logLevel: 'error',
  build: {
    outDir: '../../dist/console',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.md' },
  },
});
