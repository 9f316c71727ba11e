import { Lexer, Parser } from 'yaml';
import { LIMITS } from './limits.js';

/** Building a document recurses, and V8 ends the process if the stack runs out while it compiles a regular expression. */
export function isYamlTooDeep(source: string): boolean {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > LIMITS.nesting) return true;
  }
  return false;
}
