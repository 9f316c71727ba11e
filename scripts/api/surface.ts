import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as is from 'typescript/ast/is';
import { z } from 'zod';
import { cliPage } from '../reference/cli.js';
import { configPage } from '../reference/config.js';
import { errorsPage } from '../reference/errors.js';
import { httpPage } from '../reference/http.js';
import { literalCodes } from './codes.js';
import { listCommands, readCommands } from './commands.js';
import { sorted } from './layout.js';
import { listRoutes, type OpenApi } from './routes.js';
import { withSource, type Source } from './source.js';
import { TypeWriter } from './types.js';

const HEADER =
  '# Written by `npm run api`. A line that changes or goes may break a user: see docs/operate/upgrading.md.';

/** The public surface of the package whose source is at `folder`, as the text of each generated file, by its path. */
export async function listSurface(folder: string): Promise<Record<string, string>> {
  const root = realpathSync(folder);
  const load = <T>(file: string) => import(pathToFileURL(join(root, file)).href) as Promise<T>;
  const { ERROR_STATUS } = await load<{ ERROR_STATUS: Record<string, number> }>('core/kernel/base/errors.ts');
  const { SEARCH_ATTRIBUTES } = await load<{ SEARCH_ATTRIBUTES: Record<string, string> }>(
    'core/kernel/jobs/protocol.ts',
  );
  const { ROUTES } = await load<{ ROUTES: unknown[] }>('client/routes.ts');
  const { openApiDocument } = await load<{ openApiDocument: (routes: unknown[]) => OpenApi }>(
    'client/kernel/http/openapi.ts',
  );

  const schemas: Record<string, z.ZodType> = {};
  for (const file of sorted(readdirSync(join(root, 'core'), { recursive: true, encoding: 'utf8' }))) {
    for (const [name, value] of Object.entries(file.endsWith('.ts') ? await load<object>(`core/${file}`) : {})) {
      if (value instanceof z.ZodType && name.endsWith('Schema'))
        schemas[name.charAt(0).toUpperCase() + name.slice(1, -'Schema'.length)] = value;
    }
  }

  return withSource(root, (source) => {
    const modules = entryPointsOf(source);
    const exports = modules.flatMap(({ symbols }) => symbols);
    const commands = readCommands(root);
    const routes = plainRoutes(source);
    const codes = sorted([...Object.keys(ERROR_STATUS), ...literalCodes(source)]);
    const listings = Object.entries({
      ...listTypes(source, modules, Object.values(SEARCH_ATTRIBUTES)),
      'cli.txt': listCommands(commands),
      'http.txt': [routes.join('\n'), ...listRoutes(openApiDocument(ROUTES), schemas)],
      'errors.txt': [codes.map((code) => `${code} ${ERROR_STATUS[code] ?? ''}`.trim()).join('\n')],
    });
    return {
      ...Object.fromEntries(listings.map(([name, parts]) => [`api/${name}`, `${[HEADER, ...parts].join('\n\n')}\n`])),
      'docs/reference/cli.md': cliPage(commands),
      'docs/reference/config.md': configPage(source, exports),
      'docs/reference/errors.md': errorsPage(source, codes, ERROR_STATUS),
      'docs/reference/http.md': httpPage(openApiDocument(ROUTES), schemas, routes),
    };
  });
}

/** The modules that a user can import, with what each exports. */
function entryPointsOf(source: Source) {
  const { exports } = JSON.parse(readFileSync(join(source.root, 'package.json'), 'utf8')) as {
    exports: Record<string, { default?: string }>;
  };
  return Object.entries(exports).map(([path, { default: built }]) => ({
    name: `longwatch${path.slice(1)}`,
    symbols: built ? source.exportsOf(built.replace(/^\.\/dist\/(.*)\.js$/, '$1.ts')) : [],
  }));
}

/** Each type is defined in the first of these files that needs it. */
function listTypes(source: Source, modules: ReturnType<typeof entryPointsOf>, searchAttributes: string[]) {
  const everything = modules.flatMap(({ symbols }) => symbols);
  const writer = new TypeWriter(source, everything);

  for (const symbol of everything) if (symbol.name === 'Config') writer.export(symbol);
  const config = [...writer.definitions(), variablesOf(source)];
  const library = modules.map(({ name, symbols }) =>
    [`module ${name}`, ...symbols.map((symbol) => writer.export(symbol).replace(/^/gm, '  '))].join('\n'),
  );
  library.push(...writer.definitions());
  const temporal = [
    ...source.exportsOf('workflows/index.ts').map((symbol) => writer.export(symbol).replace(/^const/, 'workflow')),
    ...messagesOf(source, writer),
    ...sorted(searchAttributes).map((name) => `search attribute ${name}`),
    ...writer.definitions(),
  ];
  return { 'config.txt': config, 'library.txt': library, 'temporal.txt': temporal };
}

function variablesOf({ nodes }: Source): string {
  const words = nodes.flatMap((node) => (is.isIdentifier(node) || is.isStringLiteral(node) ? [node.text] : []));
  return sorted(words.filter((word) => /^LONGWATCH_[A-Z\d_]+$/.test(word)).map((word) => `variable ${word}`)).join(
    '\n',
  );
}

/** Signals, queries and updates, and what the handler of a query gives. */
function messagesOf({ nodes, checker }: Source, writer: TypeWriter): string[] {
  return sorted(
    nodes.filter(is.isCallExpression).flatMap(({ expression, arguments: [name], parent }) => {
      const kind = is.isIdentifier(expression) && /^define(Signal|Query|Update)$/.exec(expression.text)?.[1];
      if (!kind || !name) return [];
      const handler = kind !== 'Signal' && is.isCallExpression(parent) && parent.arguments[1];
      const shape = handler ? `: ${writer.write(checker.getTypeAtLocation(handler))}` : '';
      return [`${kind.toLowerCase()} ${writer.write(checker.getTypeAtLocation(name))}${shape}`];
    }),
  );
}

/** The routes that the OpenAPI document leaves out. */
function plainRoutes({ nodes }: Source): string[] {
  const routes = nodes.filter(is.isCallExpression).flatMap(({ expression, arguments: [path] }) => {
    if (!path || !is.isStringLiteral(path) || !path.text.startsWith('/')) return [];
    const method = /(?:^app|^new Hono\(\)[^]*)\.(get|post|put|patch|delete)$/.exec(expression.getText())?.[1];
    return method ? [`${method.toUpperCase()} ${path.text}`] : [];
  });
  return sorted(routes);
}
