/** At most `length` characters from `start`, without cutting a surrogate pair at the end. */
export function slice(text: string, start: number, length: number): string {
  const end = start + length;
  const splitsPair = length > 1 && (text.codePointAt(end - 1) ?? 0) > 0xffff;
  return text.slice(start, splitsPair ? end - 1 : end);
}

export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${slice(text, 0, length)}…`;
}

const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out control, bidirectional and invisible characters, so that a terminal shows them and obeys none. */
export function visible(text: string, keep = ''): string {
  return text.replace(UNSEEN, (char) =>
    keep.includes(char)
      ? char
      : char
          .split('')
          .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
          .join(''),
  );
}

/** UTF-8, or UTF-16 where a byte-order mark says so. Throws on anything else rather than change the text. */
export function decodeText(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8', { fatal: true }).decode(
    bytes,
  );
}
