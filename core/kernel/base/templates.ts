// A template is a text with `{{placeholders}}`.
const PLACEHOLDER = /\{\{\s*([A-Za-z_]\w*)\s*\}\}/g;

/** Sorted, and each once. */
export function placeholdersIn(text: string): string[] {
  return [...new Set([...text.matchAll(PLACEHOLDER)].map(([, name = '']) => name))].sort();
}

/** Values are inserted once, so braces in them stay text. A value that is not a string is inserted as JSON. */
export function fillTemplate(text: string, values: Record<string, unknown>): string {
  return text.replace(PLACEHOLDER, (_, name: string) =>
    typeof values[name] === 'string' ? values[name] : JSON.stringify(values[name]),
  );
}
