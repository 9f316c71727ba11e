import { isRecord } from '../../core/kernel/base/json.js';
import { shorten } from '../../core/kernel/base/text.js';
import { Fact, Facts } from '../ui/layout.js';
import { Block, jsonText, Text } from '../ui/text.js';

/** Arguments or an output: an object by its fields, and anything else as it is. */
export function Value({ children: value }: { children: unknown }) {
  if (!isRecord(value) || Object.keys(value).length === 0)
    return <Block>{typeof value === 'string' ? value : jsonText(value)}</Block>;
  return (
    <div className="block mono">
      <Facts>
        {Object.entries(value).map(([name, field]) => (
          <Fact key={name} name={<Text exact>{name}</Text>}>
            <Text exact>{jsonText(field)}</Text>
          </Fact>
        ))}
      </Facts>
    </div>
  );
}

export function summarize(value: unknown): string {
  const text = isRecord(value)
    ? Object.entries(value)
        .map(([name, field]) => `${name}: ${JSON.stringify(field)}`)
        .join(', ')
    : typeof value === 'string'
      ? value
      : (JSON.stringify(value) ?? '');
  return shorten(text, 160).replace(/[\n\t]+/g, ' ');
}
