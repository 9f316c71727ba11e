// Reads the files and folders that an agent's `checks` name.
import { readFileSync, statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { LineCounter, parseAllDocuments, visit, type ErrorCode } from 'yaml';
import { caseSchema, CHECK_LIMITS, type CheckCase } from '../../core/checks/cases.js';
import { ORIGIN, type Checks, type CheckSettings } from '../../core/checks/definitions.js';
import { configError } from '../../core/kernel/agents/config-fields.js';
import { codeOf, LongwatchError } from '../../core/kernel/base/errors.js';
import { findRoundedInteger, isRecord } from '../../core/kernel/base/json.js';
import { decodeText } from '../../core/kernel/base/decode.js';
import { describeIssues } from '../../core/kernel/base/validation.js';
import { isYamlTooDeep } from '../../core/kernel/base/yaml.js';
import { normalizeLineEnds } from '../../core/kernel/base/text.js';
import { listFolder } from '../releases/skills/disk.js';

export const CASE_FILE = /\.(json|ya?ml)$/i;
const MAX_DEPTH = 8;

const PROBLEMS: Partial<Record<ErrorCode, string>> = {
  TAG_RESOLVE_FAILED: 'it has a comment, or a word without quotes',
  BLOCK_AS_IMPLICIT_KEY: 'a text with a colon needs quotes',
  MULTILINE_IMPLICIT_KEY: 'a key lacks its colon, or the plain space after it',
  BAD_SCALAR_START: 'a text that starts with this sign needs quotes',
};

/** Replaces each path in `checks`, relative to `base`, with the cases in it. It is safe to call on its own result. */
export function readChecks(checks: Checks, base: string, path: string): Checks {
  const read = (items: CheckSettings['cases']) =>
    items.flatMap((item) => (typeof item === 'string' && item ? readNamed(item, base, path) : [item]));
  if (Array.isArray(checks)) return read(checks);
  return isRecord(checks) && Array.isArray(checks.cases) ? { ...checks, cases: read(checks.cases) } : checks;
}

function readNamed(named: string, base: string, path: string): CheckCase[] {
  const start = resolve(base, named);
  try {
    const files = statSync(start).isDirectory() ? filesBelow(start, path, 0) : [start];
    return files.flatMap((file) => readCases(file, `${path}: ${relative(base, file)}`));
  } catch (error) {
    if (error instanceof LongwatchError || codeOf(error) === undefined) throw error;
    throw configError(path, `${start} cannot be read (${String(codeOf(error))}). Name a file or a folder of cases.`);
  }
}

function filesBelow(folder: string, path: string, depth: number): string[] {
  if (depth > MAX_DEPTH)
    throw configError(path, `${folder} is more than ${MAX_DEPTH} folders deep. Move its cases up.`);
  return listFolder(folder).flatMap((each) =>
    statSync(each).isDirectory() ? filesBelow(each, path, depth + 1) : CASE_FILE.test(each) ? each : [],
  );
}

/** A file holds a case, a list of them, or several YAML documents. */
function readCases(file: string, where: string): CheckCase[] {
  const values = parse(readText(file, where), where, /\.json$/i.test(file) ? 'json' : 'core').flat();
  if (values.length === 0) throw configError(where, 'has no case. Write one, or remove the file.');
  return values.map((value, at) => {
    const origin = values.length > 1 ? `${where}, case ${at + 1}` : where;
    const { error } = caseSchema.safeParse(value);
    if (error) throw configError(origin, `${describeIssues(error)}. Correct it and try again.`);
    return { ...(value as CheckCase), [ORIGIN]: `${origin}: ` };
  });
}

function readText(file: string, where: string): string {
  if (!CASE_FILE.test(file)) throw configError(where, 'is not a .json, .yaml or .yml file. Rename it.');
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > CHECK_LIMITS.caseBytes)
    throw configError(where, 'is not a file of up to 4 MiB. Split it, or shorten its results.');
  const bytes = readFileSync(file);
  try {
    return normalizeLineEnds(decodeText(bytes));
  } catch {
    throw configError(where, 'is not UTF-8 text. Save it as UTF-8.');
  }
}

/** JSON is YAML, so one parser handles both. Errors use its codes, because its messages can quote a hidden case. */
function parse(text: string, where: string, schema: 'json' | 'core'): unknown[] {
  if (isYamlTooDeep(text)) throw configError(where, 'is nested too deep. Flatten it.');
  const lineCounter = new LineCounter();
  const atLine = (offset = 0) => `${where}, line ${lineCounter.linePos(offset).line}`;
  return parseAllDocuments(text, { lineCounter, schema, prettyErrors: false, merge: true, logLevel: 'error' }).flatMap(
    (document) => {
      const [error] = document.errors;
      const what = error && (PROBLEMS[error.code] ?? error.code.toLowerCase().replaceAll('_', ' '));
      if (error) throw configError(atLine(error.pos[0]), `is not valid JSON or YAML (${what}). Fix it and try again.`);
      visit(document, {
        Scalar(_, { value, source = '', range }) {
          if (typeof value === 'number' && (/^0\d/.test(source) || findRoundedInteger(source)))
            throw configError(atLine(range?.[0]), 'has a number that would lose digits. Put it in quotes.');
        },
      });
      try {
        const value: unknown = document.toJS();
        return value === null ? [] : [value];
      } catch {
        throw configError(
          where,
          'has an undefined YAML alias, or too many aliases. Quote any text that starts with *.',
        );
      }
    },
  );
}
