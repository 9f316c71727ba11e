import fc from 'fast-check';
import { fileOf, folderAt } from '../../core/workspace/tree.js';

/** Small trees over few names, so that two of them overlap. */
export function anyTree(names = ['a', 'b'], content = fc.constantFrom(Buffer.from('x'), Buffer.from('y'))) {
  const name = fc.constantFrom(...names);
  const leaf = fc.oneof(
    fc.tuple(content, fc.boolean()).map(([bytes, executable]) => (path) => [fileOf(path, 'file', bytes, executable)]),
    fc.constantFrom('..', 'a', 'missing/\xff').map((to) => (path) => [fileOf(path, 'link', Buffer.from(to, 'latin1'))]),
  );
  const entries = (depth: number) =>
    fc
      .dictionary(name, depth === 0 ? leaf : fc.oneof(leaf, folder(depth - 1), folder(depth - 1)), {
        maxKeys: names.length,
      })
      .map((children) => (prefix) => Object.entries(children).flatMap(([child, make]) => make(prefix + child)));
  const folder = (depth: number) => entries(depth).map((make) => (path) => [folderAt(path), ...make(`${path}/`)]);
  return entries(2).map((make) => new Map(make('').map((file) => [file.path, file])));
}
