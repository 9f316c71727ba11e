// Shows JSON values, such as a call's arguments and its result.
import { tryOr } from '../../core/kernel/base/errors.js';
import { isRecord } from '../../core/kernel/base/json.js';
import { hasLines, shorten } from '../../core/kernel/base/text.js';
import { Fact, Facts } from '../ui/layout.js';
import { Block, jsonText, marked, Text } from '../ui/text.js';
import './value.css';

/** Arguments or an output: an object by its fields, and anything else as it is. */
export function Value({ children }: { children: unknown }) {
  const value = unpack(children);
  if (typeof value === 'string') return <Output>{value}</Output>;
  return (
    <div className="block mono">
      {isRecord(value) && Object.keys(value).length > 0 ? (
        <Facts>
          {Object.entries(value).map(([name, field]) => (
            <Fact key={name} name={<FieldName>{name}</FieldName>}>
              <Json>{field}</Json>
            </Fact>
          ))}
        </Facts>
      ) : (
        <Json>{value}</Json>
      )}
    </div>
  );
}

/** The result of an edited call has a remark on its first line, and then the tool's JSON. */
function Output({ children: text }: { children: string }) {
  const at = text.indexOf('\n');
  const rest = unpack(text.slice(at + 1));
  if (typeof rest === 'string') return <Block>{text}</Block>;
  return (
    <>
      <Block>{text.slice(0, at)}</Block>
      <Value>{rest}</Value>
    </>
  );
}

/** A tool's result is stored as JSON text. It is parsed if that brings out its lines, and loses nothing. */
function unpack(value: unknown): unknown {
  if (typeof value !== 'string' || !/^[[{].*\\n/.test(value)) return value;
  return tryOr(() => {
    const parsed: unknown = JSON.parse(value);
    return hasLines(parsed) && JSON.stringify(parsed) === value ? parsed : value;
  }, value);
}

/** A name that is not one word is quoted, so that it cannot look like another field. */
export function FieldName({ children: name }: { children: string }) {
  return <Text exact>{/^\w+$/.test(name) ? name : JSON.stringify(name)}</Text>;
}

/**
 * A value as JSON, so that the number 5 and the text "5" look different. A text of several lines goes in a box instead of
 * quotes. Nothing in the text can draw the edge of that box, so no line can look like another field.
 */
export function Json({ children: value }: { children: unknown }) {
  if (!hasLines(value)) return <Text exact>{jsonText(value)}</Text>;
  if (typeof value === 'string')
    return (
      <div className="text value-lines" role="group" aria-label="Text of several lines">
        {marked(value.replaceAll('\r\n', '\n'), { exact: true })}
      </div>
    );
  const isList = Array.isArray(value);
  return (
    <div>
      {isList ? '[' : '{'}
      {Object.entries(value as object).map(([name, part]) => (
        <div key={name} className="value-part">
          {!isList && <Text exact>{`${JSON.stringify(name)}: `}</Text>}
          <Json>{part}</Json>
        </div>
      ))}
      {isList ? ']' : '}'}
    </div>
  );
}

/** A value on one line, with ↵ for a line end inside a field. */
export function summarize(given: unknown): string {
  const value = unpack(given);
  const oneLine = (field: unknown) =>
    JSON.stringify(field, (_, part: unknown) => (typeof part === 'string' ? part.replace(/(\r?\n)+/g, ' ↵ ') : part));
  const text = isRecord(value)
    ? Object.entries(value)
        .map(([name, field]) => `${name}: ${oneLine(field)}`)
        .join(', ')
    : typeof value === 'string'
      ? value
      : (oneLine(value) ?? '');
  return shorten(text, 160).replace(/[\n\t]+/g, ' ');
}
