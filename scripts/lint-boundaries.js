// An oxlint rule that keeps imports within the design: docs/internals/layout.md. Its tables are in .oxlintrc.json.
import { dirname, relative, resolve, sep } from 'node:path';

const KERNEL = 'kernel';
/** A file directly in a layer, such as store/features.ts. It plugs the features into the kernel. */
const START_UP = 'start-up';

/** `store/passes/states.ts` is in the layer `store` and the part `passes`. */
function locate(root, file, { modular }) {
  const [layer, ...rest] = relative(root, file).split(sep);
  return { layer, part: modular.includes(layer) ? (rest.length > 1 ? rest[0] : START_UP) : undefined };
}

function findBreach(from, to, isTypeOnly, { layers, typesOnly, features, commands }) {
  const allowed = layers[from.layer];
  if (!allowed) return undefined;
  if (to.layer !== from.layer && !allowed.includes(to.layer))
    return `${from.layer}/ may import only ${['itself', ...allowed].join(', ')}.`;
  if (!isTypeOnly && typesOnly[from.layer]?.includes(to.layer))
    return `${from.layer}/ may import only types from ${to.layer}/.`;

  if (!from.part || !to.part || from.part === START_UP || [KERNEL, from.part].includes(to.part)) return undefined;
  if (from.part === KERNEL) return `The kernel may not import ${to.part} code. Let it plug in through a seam.`;
  if (to.part === START_UP)
    return commands.includes(from.layer) ? undefined : 'A feature may not import a start-up file. Have it passed in.';
  if (features[from.part]?.includes(to.part)) return undefined;
  return `The feature ${from.part} may not import ${to.part}. If it should, add that to "features" in .oxlintrc.json.`;
}

const imports = {
  meta: { schema: [{ type: 'object' }] },
  create(context) {
    const [options] = context.options;
    const from = locate(context.cwd, context.filename, options);
    function check(source, isTypeOnly) {
      if (typeof source?.value !== 'string' || !source.value.startsWith('.')) return;
      const to = locate(context.cwd, resolve(dirname(context.filename), source.value), options);
      const message = findBreach(from, to, isTypeOnly, options);
      if (message) context.report({ node: source, message });
    }
    return {
      ImportDeclaration: (node) => check(node.source, node.importKind === 'type'),
      ExportNamedDeclaration: (node) => check(node.source, node.exportKind === 'type'),
      ExportAllDeclaration: (node) => check(node.source, node.exportKind === 'type'),
      ImportExpression: (node) => check(node.source, false),
      TSImportType: (node) => check(node.source, true),
      TSModuleDeclaration: (node) => check(node.id, true),
    };
  },
};

export default { meta: { name: 'boundaries' }, rules: { imports } };
