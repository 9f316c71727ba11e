import { SymbolFlags, type Symbol, type Type } from 'typescript/sync';
import type { Source } from './source.js';

/** By `Type.field` path, what each option inside these types lacks: a doc comment, or a `@default` if it is optional. */
export function findUndocumented(source: Source, types: Symbol[]): string[] {
  const { checker } = source;
  const faults: string[] = [];
  const seen = new Set<number>();

  function visit(type: Type, path: string): void {
    if (seen.has(type.id)) return;
    seen.add(type.id);
    if (type.isUnionType() || type.isIntersectionType()) for (const member of type.getTypes()) visit(member, path);
    if (!type.isObjectType()) return;
    for (const { valueType } of type.getIndexInfos()) visit(valueType, `${path}.*`);
    for (const field of type.getProperties().filter((each) => source.owns(each))) {
      const at = `${path}.${field.name}`;
      const hasDefault = field.getJsDocTags(checker).some(({ name, text }) => name === 'default' && text);
      if (!field.getDocumentationComment(checker)) faults.push(`${at} has no comment`);
      if (field.flags & SymbolFlags.Optional && !hasDefault) faults.push(`${at} has no @default`);
      visit(checker.getTypeOfSymbol(field), at);
    }
  }

  for (const symbol of types) {
    const declared = symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    visit(checker.getDeclaredTypeOfSymbol(declared), symbol.name);
  }
  return faults;
}
