// Splits a shell command into its parts. The parser reads bash, but a command may run in a plain `sh`, so syntax that the two
// read differently is never covered. Neither is any syntax that this file does not name.
import { LRUCache } from 'lru-cache';
import { forEachChild, parse, type Command, type Redirection, type SyntaxNode, type TestExpression } from 'unbash';
import { LIMITS } from '../../base/limits.js';
import { behaviourOf } from './programs.js';
import { hasTrickyBraces, readAssignment, readWord, type Word } from './words.js';

/** One simple command, such as each side of `a && b`, or a piece of syntax that has an effect of its own. */
export interface CommandPart {
  text: string;
  /** The variables that are set for it, such as `CI=1`. */
  assignments: string[];
  words: Word[];
  /** Every command that it may run: itself, and what a wrapper such as `sudo` is given. */
  runs: Word[][];
  /** It may run something more, which cannot be read from its text. */
  isHidden: boolean;
  /** How many of its first words an `allow` pattern must spell out. */
  mustShow: number;
  /** Why no pattern can allow it. */
  obstacle?: string;
}

/** One call is decided several times. */
const recent = new LRUCache<string, CommandPart[]>({
  maxSize: 8 * LIMITS.command.chars,
  sizeCalculation: (_parts, text) => text.length + 1,
  memoMethod: readCommand,
});

/** Never empty. A command that cannot be read is one hidden part. */
export function splitCommand(text: string): readonly CommandPart[] {
  return recent.memo(text);
}

function readCommand(text: string): CommandPart[] {
  try {
    const parts = readScript(text, { depth: 0, budget: { commands: LIMITS.command.parts } });
    return parts.length > 0 ? parts : [{ ...blankPart(text), obstacle: 'is empty' }];
  } catch (error) {
    // The parser recurses, so some deeply nested input overflows the stack before any limit is reached.
    if (!(error instanceof Unreadable || error instanceof RangeError)) throw error;
    const obstacle = error instanceof Unreadable ? error.message : TOO_DEEP;
    return [{ ...blankPart(text), isHidden: true, obstacle }];
  }
}

class Unreadable extends Error {}

const TOO_DEEP = 'is nested too deeply';
const UNPARSED = 'cannot be parsed';

interface Limits {
  depth: number;
  budget: { commands: number };
}

interface Walk extends Limits {
  /** The text that the nodes' positions refer to. */
  source: string;
  parts: CommandPart[];
  /** The part that the node belongs to. */
  owner?: CommandPart;
}

function blankPart(text: string): CommandPart {
  return { text, assignments: [], words: [], runs: [], isHidden: false, mustShow: 0 };
}

function readScript(source: string, limits: Limits): CommandPart[] {
  if (source.length > LIMITS.command.chars) throw new Unreadable('is too long');
  if (/[^\P{Cc}\t\n]/u.test(source)) throw new Unreadable('has a control character');
  // For each of these the parser may scan the rest of the text, before any other limit is checked.
  const scans = source.split(/[$<>]\(|\$\[|<</).length - 1;
  if (scans > LIMITS.command.scans || scans * source.length > LIMITS.command.scannedChars)
    throw new Unreadable('has too many substitutions');
  const parts: CommandPart[] = [];
  visit(parse(source), { ...limits, source, parts, owner: undefined });
  return parts;
}

function spend({ budget }: Limits): void {
  if (--budget.commands < 0) throw new Unreadable('has too many parts');
}

function addPart(node: SyntaxNode, walk: Walk): CommandPart {
  spend(walk);
  const part = blankPart(walk.source.slice(node.pos, node.end));
  walk.parts.push(part);
  return part;
}

function visit(node: SyntaxNode, outer: Walk): void {
  const walk = { ...outer };
  if (node.type === 'Script') {
    if (node.errors?.length) throw new Unreadable(UNPARSED);
    walk.source = node.source ?? walk.source;
  }
  if (node.type === 'Statement') {
    walk.owner = undefined;
    if (++walk.depth > LIMITS.command.nesting) throw new Unreadable(TOO_DEEP);
  }
  if (node.type === 'Command') walk.owner = readSimpleCommand(node, walk);

  const obstacle = findObstacle(node);
  if (obstacle) {
    walk.owner ??= addPart(node, walk);
    walk.owner.obstacle ??= obstacle.why;
    walk.owner.isHidden ||= obstacle.isHidden ?? false;
  }
  forEachChild(node, (child) => visit(child, walk));
}

function readSimpleCommand(node: Command, walk: Walk): CommandPart {
  const part = addPart(node, walk);
  part.assignments = node.prefix.flatMap((each) => (each.type === 'Assignment' && readAssignment(each)) || []);
  part.words = node.name ? [node.name, ...node.args].map(readWord) : [];
  if (node.name) part.mustShow = follow(part, part.words, walk);
  return part;
}

/** Adds to the part all that these words run. Returns how many of them a pattern must spell out. */
function follow(part: CommandPart, words: Word[], limits: Limits): number {
  const { commands = [], script, isHidden = false, mustShow = 0 } = behaviourOf(words);
  part.runs.push(words);
  part.isHidden ||= isHidden;
  for (const inner of script === undefined ? [] : readScript(script, limits)) {
    part.runs.push(...inner.runs);
    part.isHidden ||= inner.isHidden;
  }
  const needs = commands.map((command) => {
    spend(limits);
    return follow(part, command, limits) > 0 ? words.length : 0;
  });
  return Math.max(mustShow, ...needs);
}

interface Obstacle {
  why: string;
  /** It may run a command that is not among the parts. */
  isHidden?: boolean;
}

const SETS_VARIABLE = 'sets a variable';
const BASH_ONLY = 'has syntax that shells read differently';

/** What keeps a pattern from covering this node, apart from its children. */
function findObstacle(node: SyntaxNode): Obstacle | undefined {
  switch (node.type) {
    case 'Command':
      // `sh` reads `a &>/dev/null b` as two commands.
      if (node.redirects.some(({ operator, pos }) => operator.startsWith('&') && hasWordAfter(node, pos)))
        return { why: BASH_ONLY, isHidden: true };
      return node.name ? undefined : { why: node.redirects.length > 0 ? 'is only a redirection' : SETS_VARIABLE };
    case 'Assignment': {
      const text = readAssignment(node);
      // Bash evaluates some variables, such as PS4, and an array's index.
      const isHidden = node.index !== undefined || node.value.type !== 'Word' || /\$[([{]|`/.test(text ?? '');
      return text === undefined || isHidden ? { why: SETS_VARIABLE, isHidden } : undefined;
    }
    case 'Word':
      return hasTrickyBraces(node) ? { why: BASH_ONLY, isHidden: true } : undefined;
    case 'Redirect':
      return redirectObstacle(node);
    case 'HereDoc':
      // Shells disagree on where the text ends if a line of it is continued, or if it is never closed.
      return {
        why: 'has a here-document',
        isHidden: !node.closing || (!node.delimiter?.quoted && /\\\n/.test(node.body.text)),
      };
    case 'HereString':
      return { why: 'has a here-document' };
    case 'CommandExpansion':
    case 'ProcessSubstitution':
      return { why: 'uses the output of another command', isHidden: !node.script };
    case 'ParameterExpansion': {
      if (/^\$\{\w+\}$/.test(node.text)) return undefined;
      const isPlain = /^\$\{#?\w+(\[(\d+|[@*])\])?((:?[-=+?]|[#%/^,])[^'"\\`$]*|(:\d+){1,2})?\}$/.test(node.text);
      return { why: 'has an expansion that can set a variable or run a command', isHidden: !isPlain };
    }
    case 'ArithmeticExpansion':
      // Bash evaluates a variable's value here, and runs any command in it.
      return { why: 'has arithmetic, which can run a command', isHidden: !/^\$\(\([\d\s+*/%()-]*$/.test(node.text) };
    case 'AnsiCQuoted':
      return { why: BASH_ONLY, isHidden: node.text.includes("\\'") };
    case 'LocaleString':
    case 'Time':
      return { why: BASH_ONLY };
    case 'TestCommand':
      return { why: BASH_ONLY, isHidden: !isPlainTest(node.expression) };
    case 'For':
      return { why: SETS_VARIABLE };
    case 'Case':
      return { why: 'is a case statement' };
    case 'Function':
      return { why: 'defines a function' };
    default:
      return HARMLESS.has(node.type) ? undefined : { why: BASH_ONLY, isHidden: true };
  }
}

/** Nodes that do nothing but what their children do. */
const HARMLESS = new Set<SyntaxNode['type']>([
  'Script',
  'Statement',
  'CompoundList',
  'AndOr',
  'Pipeline',
  'Negation',
  'Subshell',
  'BraceGroup',
  'Redirected',
  'If',
  'Elif',
  'While',
  'CaseItem',
  'TestUnary',
  'TestBinary',
  'TestNot',
  'Literal',
  'SingleQuoted',
  'DoubleQuoted',
  'SimpleExpansion',
  'Glob',
  'BraceExpansion',
  'FileDescriptor',
  'HereDocDelimiter',
  'HereDocBody',
  'Default',
  'Remove',
  'Replace',
  'Slice',
  'CaseModification',
  'ArithmeticBinary',
  'ArithmeticUnary',
  'ArithmeticGroup',
  'ArithmeticWord',
]);

function hasWordAfter({ name, args }: Command, position: number): boolean {
  return ((args.at(-1) ?? name)?.pos ?? 0) > position;
}

function redirectObstacle({
  operator,
  descriptor,
  target,
}: Extract<Redirection, { type: 'Redirect' }>): Obstacle | undefined {
  const path = target && readWord(target).value;
  if (
    descriptor &&
    (descriptor.type !== 'FileDescriptor' || descriptor.value > 2 || descriptor.end > descriptor.pos + 1)
  )
    return { why: 'opens a file descriptor' };
  if (operator === '>&' || operator === '<&')
    return /^[012]$/.test(path ?? '')
      ? undefined
      : { why: 'redirects to a file or a descriptor', isHidden: !/^(\d+|-)$/.test(path ?? '') };
  if (path === '/dev/null') return undefined;
  if (operator !== '<') return { why: 'writes to a file' };
  // Bash opens a connection for /dev/tcp/host/port.
  return path === undefined || path.startsWith('/dev/') ? { why: 'may read from a device or the network' } : undefined;
}

/** One test of a file or of strings. Comparing numbers is arithmetic, and `sh` reads `||` as the start of a command. */
function isPlainTest(test: TestExpression): boolean {
  if (test.type === 'TestNot') return isPlainTest(test.operand);
  if (test.type === 'TestUnary') return test.operator !== '-v';
  return test.type === 'TestBinary' && ['=', '==', '!='].includes(test.operator);
}
