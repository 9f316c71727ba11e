import type { Symbol, Type } from 'typescript/sync';
import { SymbolFlags } from 'typescript/sync';
import type { Source } from '../api/source.js';
import { TypeWriter } from '../api/types.js';
import { code, linkTo, page, prose, table } from './markdown.js';

const INTRODUCTION = `This page lists every option of \`longwatch.config.ts\`, and the objects that Longwatch passes to your functions. Your editor
shows the same descriptions. For a walk-through, read [Agents and tools](../guides/agents.md).

\`\`\`ts
import { defineAgent, defineConfig } from 'longwatch';

export default defineConfig({
  agents: {
    support: defineAgent({ instructions: 'Settle open tickets.', tools: { refund }, budget: { maxTurns: 30 } }),
  },
});
\`\`\`

\`defineConfig\` takes a [Config](#config), \`defineAgent\` an [Agent](#agent), \`defineTool\` a [Tool](#tool), and \`definePlaybook\` a
[Playbook](#playbook). The other types follow in alphabetical order. A field with \`?\` is optional.`;

const FIRST = ['Config', 'Agent', 'Tool', 'Playbook'];

/** `exports` are those of all the package's entry points. */
export function configPage(source: Source, exports: Symbol[]): string {
  const writer = new ConfigWriter(source, exports);
  for (const symbol of exports) if (symbol.name === 'Config') writer.export(symbol);
  const sections = writer.sections();
  const names = new Set([...FIRST, ...[...sections.keys()].toSorted()]);
  return page('Config reference', "the config's types and their doc comments", [
    INTRODUCTION,
    ...[...names].flatMap((name) => [`## ${name}`, ...(sections.get(name) ?? [])]),
  ]);
}

/** Writes each type on one line, with only the names of an object's fields. The fields get table rows of their own. */
class ConfigWriter extends TypeWriter {
  /** The text about each named type that was mentioned so far, and about those that they mention. */
  sections(): Map<string, string[]> {
    const { checker } = this.source;
    const sections = new Map<string, string[]>();
    for (let symbol; (symbol = this.unwritten.shift());) {
      const type = checker.getDeclaredTypeOfSymbol(symbol);
      const hasOnlyFields = type.isObjectType() && type.getProperties().length > 0;
      sections.set(this.nameOf(symbol), [
        prose(symbol.getDocumentationComment(checker)),
        hasOnlyFields ? '' : prose(`Type: ${this.linked(this.structure(type))}`),
        table(['Field', 'Type', 'Default', 'Meaning'], this.rowsOf(type, '')),
      ]);
    }
    return sections;
  }

  /** A zod schema is only named. Its own fields are no options. */
  override write(type: Type): string {
    const text = super.write(type);
    return text.startsWith('ZodObject<') && type.isObjectType() ? 'ZodObject' : text;
  }

  protected override structure(type: Type): string {
    const fields = this.fieldsOf(type).map(({ name }) => name);
    const [index] = type.isObjectType() && !this.source.checker.isArrayType(type) ? type.getIndexInfos() : [];
    if (fields.length > 0) return `{ ${fields.join(', ')} }`;
    return index ? `Record<string, ${this.write(index.valueType)}>` : super.structure(type);
  }

  private fieldsOf(type: Type): readonly Symbol[] {
    const isList = this.source.checker.isArrayType(type) || type.isTupleType();
    return type.isObjectType() && !isList ? type.getProperties() : [];
  }

  /** A row for each field of a type, and for each field of the unnamed objects inside it. */
  private rowsOf(type: Type, prefix: string): string[][] {
    const { checker } = this.source;
    const nested = (inner: Type, path: string) => (this.write(inner).includes('{') ? this.rowsOf(inner, path) : []);
    if (type.isUnionType() || type.isIntersectionType()) {
      // A union's origin keeps a named union within it whole.
      const origin = type.isUnionType() ? type.getOrigin() : undefined;
      const rows = (origin?.isUnionType() ? origin : type).getTypes().flatMap((member) => nested(member, prefix));
      return [...new Map(rows.map((row) => [row.join(), row])).values()];
    }
    if (!type.isObjectType()) return [];
    const items = prefix.replace(/\.$/, checker.isArrayType(type) ? '[].' : '.*.');
    return [
      ...this.fieldsOf(type).flatMap((field) => {
        const text = this.member(field).replace(/^.*?: | \(readonly\)$/g, '');
        const fallback = field.getJsDocTags(checker).find(({ name }) => name === 'default')?.text ?? '';
        const row = [
          code(prefix + field.name + (field.flags & SymbolFlags.Optional ? '?' : '')),
          this.linked(text),
          /^('[^']*'|[\d._]+|true|false|\[.*\]|\{.*\})$/.test(fallback) ? code(fallback) : fallback,
          field.getDocumentationComment(checker),
        ];
        return [row, ...nested(checker.getTypeOfSymbol(field), `${prefix}${field.name}.`)];
      }),
      ...type.getIndexInfos().flatMap(({ valueType }) => nested(valueType, items)),
    ];
  }

  /** A type as Markdown, in which each named type links to its section. */
  private linked(text: string): string {
    const names = new Set(this.names.values());
    return text
      .replaceAll('ZodType<unknown, unknown, $ZodTypeInternals<unknown, unknown>>', 'ZodType')
      .replaceAll(', any, any>', '>')
      .replace(/\(\n\s*\| /g, '(')
      .replaceAll('\n)', ')')
      .replace(/\s+/g, ' ')
      .replace(/\b[A-Z]\w*'*/g, (word) => (names.has(word) ? linkTo(word) : word));
  }
}
