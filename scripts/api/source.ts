import { join } from 'node:path';
import type { Node } from 'typescript/ast';
import { API, type Checker, type Symbol } from 'typescript/sync';

export interface Source {
  root: string;
  checker: Checker;
  /** Every node of the package's own code. */
  nodes: Node[];
  exportsOf(file: string): Symbol[];
  /** Whether the package declares it, and not a library. */
  owns(symbol: Symbol): boolean;
}

/** Has the compiler read the package at `root` for as long as `use` runs. */
export function withSource<T>(root: string, use: (source: Source) => T): T {
  const api = new API({ cwd: root });
  try {
    const config = join(root, 'tsconfig.json');
    const project = api.createSnapshot({ openProjects: [config] }).getConfiguredProject(config);
    if (!project) throw new Error(`${config} could not be opened.`);
    const { checker, program, parsedCommandLine } = project;

    const nodes: Node[] = [];
    const visit = (node: Node): void => {
      nodes.push(node);
      node.forEachChild(visit);
    };
    for (const file of parsedCommandLine.fileNames) program.getSourceFile(file)?.forEachChild(visit);
    // The compiler's paths are in lower case where the file system ignores case.
    const files = new Set(parsedCommandLine.fileNames.map((file) => file.toLowerCase()));

    return use({
      root,
      checker,
      nodes,
      owns: ({ declarations }) => declarations.some(({ path }) => files.has(path.toLowerCase())),
      exportsOf(file) {
        const module = checker.getSymbolOfSourceFile(join(root, file));
        if (!module) throw new Error(`${file} is not a module of the package.`);
        return checker.getExportsOfModule(module).toSorted((one, other) => (one.name < other.name ? -1 : 1));
      },
    });
  } finally {
    api.close();
  }
}
