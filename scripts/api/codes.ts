import type { Node } from 'typescript/ast';
import * as is from 'typescript/ast/is';
import { sorted } from './layout.js';
import type { Source } from './source.js';

/** The codes that are not only in `ERROR_STATUS`: each literal given as a field or an argument that is named `code`. */
export function literalCodes(source: Source): string[] {
  return sorted(
    source.nodes.flatMap((node) =>
      is.isStringLiteral(node) && /^[a-z][a-z\d_]*$/.test(node.text) && isCode(source, node) ? [node.text] : [],
    ),
  );
}

function isCode(source: Source, node: Node): boolean {
  const { parent } = node;
  const isChoice = is.isBinaryExpression(parent) && ['??', '||'].includes(parent.operatorToken.getText());
  if (
    isChoice ||
    is.isConditionalExpression(parent) ||
    is.isParenthesizedExpression(parent) ||
    is.isAsExpression(parent)
  )
    return isCode(source, parent);
  if (is.isVariableDeclaration(parent)) return parent.name.getText() === 'code';
  if (is.isPropertyAssignment(parent)) {
    // Progress in a log, and a complaint to zod, have a `code` too.
    return parent.name.getText() === 'code' && !/type: 'progress'|code: 'custom'/.test(parent.parent.getText());
  }
  if (!is.isCallExpression(parent) && !is.isNewExpression(parent)) return false;
  if (parent.expression.getText() === 'logProgress') return false;
  const index = parent.arguments?.findIndex((argument) => argument === node) ?? -1;
  if (parent.expression.getText().startsWith('ApplicationFailure.')) return index === 1;
  return source.checker.getResolvedSignature(parent).getParameters()[index]?.name === 'code';
}
