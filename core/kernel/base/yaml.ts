import { Lexer, Parser } from 'yaml';
import { LIMITS } from './limits.js';

/** Parsing deep YAML recurses, and V8 aborts the process if the stack overflows while it compiles a regex. */
export function isYamlTooDeep(source: string): boolean {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(source)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > LIMITS.nesting) return true;
  }
  return false;
}
