import { isParameterDeclaration, isTypeAliasDeclaration } from 'typescript/ast/is';
import { ObjectFlags, SymbolFlags, TypeFormatFlags } from 'typescript/sync';
import type { Signature, Symbol, Type, TypeParameter } from 'typescript/sync';
import { block, union } from './layout.js';
import type { Source } from './source.js';

const angled = (items: string[]) => (items.length > 0 ? `<${items.join(', ')}>` : '');

/**
 * Writes types as the compiler resolves them, so that one inferred from a zod schema shows its fields. The package's
 * named types are written once each, whether it exports them or not. A library's are only named.
 */
export class TypeWriter {
  private readonly exported = new Map<number, Symbol>();
  protected readonly names = new Map<Symbol, string>();
  protected readonly unwritten: Symbol[] = [];
  private readonly open = new Set<number>();

  constructor(
    protected readonly source: Source,
    exports: Symbol[],
  ) {
    // The compiler forgets the alias of an inferred type.
    for (const symbol of exports.map((each) => this.resolve(each))) {
      if (symbol.flags & SymbolFlags.TypeAlias)
        this.exported.set(source.checker.getDeclaredTypeOfSymbol(symbol).id, symbol);
    }
  }

  /** An export's line. A type's members follow in `definitions()`. */
  export(exported: Symbol): string {
    const symbol = this.resolve(exported);
    const name = symbol.flags & SymbolFlags.Type ? this.nameOf(symbol) : exported.name;
    if (!(symbol.flags & SymbolFlags.Value))
      return `type ${exported.name}${name === exported.name ? '' : ` = ${name}`}`;
    const type = this.source.checker.getTypeOfSymbol(symbol);
    const makers = type.getConstructSignatures().map((signature) => `new ${this.signature(signature)}`);
    return makers.length > 0
      ? `class ${exported.name}: ${makers.join(' & ')}`
      : `const ${exported.name}: ${this.write(type)}`;
  }

  /** The named types that were mentioned since the last call, and those that they mention. */
  definitions(): string[] {
    const written = [];
    for (let symbol; (symbol = this.unwritten.shift());) {
      const type = this.source.checker.getDeclaredTypeOfSymbol(symbol);
      const node = symbol.declarations[0]?.resolve();
      const parameters =
        node && isTypeAliasDeclaration(node)
          ? (node.typeParameters ?? []).map((parameter) => this.source.checker.getTypeAtLocation(parameter))
          : type.isClassOrInterface()
            ? type.getLocalTypeParameters()
            : [];
      const generics = this.generics(parameters.filter((parameter) => parameter.isTypeParameter()));
      written.push(`type ${this.nameOf(symbol)}${generics} = ${this.structure(type)}`);
    }
    return written.toSorted();
  }

  write(type: Type): string {
    const { checker } = this.source;
    const alias = type.getAliasSymbol();
    const aliased = (name: string) => name + angled(type.getAliasTypeArguments().map((each) => this.write(each)));
    if (alias && this.source.owns(alias)) return aliased(this.nameOf(alias));
    const exported = this.exported.get(type.id);
    if (exported && !type.isIntrinsicType()) return this.nameOf(exported);

    const symbol = type.getSymbol();
    if (type.isObjectType() && symbol && symbol.flags & (SymbolFlags.Interface | SymbolFlags.Class)) {
      const count = type.isTypeReference() ? type.getTarget().getTypeParameters().length : 0;
      const given = type.isTypeReference() ? checker.getTypeArguments(type).slice(0, count) : [];
      const name = this.source.owns(symbol) ? this.nameOf(symbol) : symbol.name;
      return name + angled(given.map((each) => this.write(each)));
    }
    // `Omit` and its like are resolved, unless they wait for a type argument.
    const isResolved =
      type.isUnionType() || (type.isObjectType() && type.getProperties().length + type.getIndexInfos().length > 0);
    if (alias && !isResolved) return aliased(alias.name);

    if (this.open.has(type.id)) return '(itself)';
    this.open.add(type.id);
    const text = this.structure(type);
    this.open.delete(type.id);
    return text;
  }

  protected structure(type: Type): string {
    const { checker } = this.source;
    if (type.isErrorType()) throw new Error('A public type does not compile. Run `npm run typecheck`.');
    if (type.isUnionType()) return union(this.alternatives(type));
    if (type.isIntersectionType())
      return type
        .getTypes()
        .map((each) => this.operand(each))
        .toSorted()
        .join(' & ');
    if (type.isTupleType())
      return `[${checker
        .getTypeArguments(type)
        .map((each) => this.write(each))
        .join(', ')}]`;
    if (type.isIndexType()) return `keyof ${this.write(type.getTarget())}`;
    if (!type.isObjectType() || (type.objectFlags & ObjectFlags.Reference && checker.isArrayType(type))) {
      return type.isObjectType()
        ? `Array${angled(type.getIndexInfos().map(({ valueType }) => this.write(valueType)))}`
        : checker.typeToString(type, undefined, TypeFormatFlags.NoTruncation);
    }
    const calls = type.getCallSignatures().map((signature) => this.signature(signature));
    const members = [
      ...type.getProperties().map((property) => this.member(property)),
      ...type.getIndexInfos().map(({ keyType, valueType }) => `[${this.write(keyType)}]: ${this.write(valueType)}`),
    ];
    return calls.length === 1 && members.length === 0 ? calls.join('') : block([...calls, ...members]);
  }

  /** A union's members as they were written, so that a named union within it keeps its name. */
  private alternatives(type: Type): string[] {
    if (!type.isUnionType()) return [this.write(type)];
    const origin = type.getOrigin();
    const members = (origin?.isUnionType() ? origin : type).getTypes().map((each) => this.operand(each));
    const isBoolean = members.includes('true') && members.includes('false');
    return isBoolean ? ['boolean', ...members.filter((member) => member !== 'true' && member !== 'false')] : members;
  }

  private operand(type: Type): string {
    const text = this.write(type);
    return type.isObjectType() && /^[(<]/.test(text) ? `(${text})` : text;
  }

  protected member(symbol: Symbol, isOptional = Boolean(symbol.flags & SymbolFlags.Optional)): string {
    const { checker } = this.source;
    const type = checker.getTypeOfSymbol(symbol);
    const text =
      isOptional && type.isUnionType() && !type.getAliasSymbol()
        ? union(this.alternatives(type).filter((member) => member !== 'undefined'))
        : this.write(type);
    return `${symbol.name}${isOptional ? '?' : ''}: ${text}${checker.isReadonlySymbol(symbol) ? ' (readonly)' : ''}`;
  }

  private signature(signature: Signature): string {
    const parameters = signature.getParameters().map((symbol) => {
      const node = symbol.valueDeclaration?.resolve();
      const declared = node && isParameterDeclaration(node) ? node : undefined;
      const text = this.member(symbol, Boolean(declared && this.source.checker.isOptionalParameter(declared)));
      // The compiler's name for a destructured parameter.
      return (declared?.dotDotDotToken ? '...' : '') + text.replace(/^__\d+/, '_');
    });
    const generics = this.generics(signature.getTypeParameters());
    return `${generics}(${parameters.join(', ')}) => ${this.write(signature.getReturnType())}`;
  }

  private generics(parameters: readonly TypeParameter[]): string {
    const part = (word: string, type?: Type) => (type ? ` ${word} ${this.write(type)}` : '');
    return angled(
      parameters.map((each) => this.write(each) + part('extends', each.getConstraint()) + part('=', each.getDefault())),
    );
  }

  protected nameOf(symbol: Symbol): string {
    let name = this.names.get(symbol);
    if (name) return name;
    const taken = new Set(this.names.values());
    for (name = symbol.name; taken.has(name);) name += "'";
    this.names.set(symbol, name);
    this.unwritten.push(symbol);
    return name;
  }

  private resolve(symbol: Symbol): Symbol {
    return symbol.flags & SymbolFlags.Alias ? this.source.checker.getAliasedSymbol(symbol) : symbol;
  }
}
