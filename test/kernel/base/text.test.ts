import assert from 'node:assert/strict';
import fc from 'fast-check';
import { shorten, slice, visible } from '../../../core/kernel/base/text.js';
import { decodeText, firstUndecodableLine } from '../../../core/kernel/base/decode.js';
import { anyText, check } from '../../support/properties.js';

const wholeText = anyText.map((text) => text.toWellFormed());

describe('slice and shorten', () => {
  it('page through a text without splitting a pair or losing a character', () =>
    check(
      fc.property(wholeText, fc.integer({ min: 2, max: 6 }), (text, length) => {
        let read = '';
        while (read.length < text.length) {
          const page = slice(text, read.length, length);
          assert.ok(page.isWellFormed() && page.length > 0 && page.length <= length);
          read += page;
        }
        assert.equal(read, text);
      }),
    ));

  it('mark only a text that was cut', () => {
    assert.deepEqual([shorten('abc', 3), shorten('abcd', 3), shorten('ab😀', 3)], ['abc', 'abc…', 'ab…']);
  });
});

describe('visible', () => {
  it('leaves no control character, bidirectional control or half pair', () =>
    check(fc.property(anyText, (text) => !/[\p{Cc}\p{Bidi_Control}\p{Cs}]/u.test(visible(text)))));

  it('keeps JSON parseable to the same value', () =>
    check(
      fc.property(anyText, anyText, (key, value) => {
        assert.deepEqual(JSON.parse(visible(JSON.stringify({ [key]: value }))), { [key]: value });
      }),
    ));

  it('spells out what is hidden, and leaves ordinary text and what it is told to keep', () => {
    assert.equal(visible('\x1b[2J\u200b\u2028\u{e0041}'), '\\u001b[2J\\u200b\\u2028\\udb40\\udc41');
    assert.equal(visible('é 漢 שלום 😀\r\n', '\n'), 'é 漢 שלום 😀\\u000d\n');
  });
});

describe('decodeText', () => {
  it('reads UTF-8 with or without a mark, and UTF-16 of either order with one', () =>
    check(
      fc.property(wholeText, (rest) => {
        const text = `#${rest}`;
        const utf16 = () => Buffer.from(`\ufeff${text}`, 'utf16le');
        for (const bytes of [Buffer.from(text), Buffer.from(`\ufeff${text}`), utf16(), utf16().swap16()]) {
          assert.equal(decodeText(bytes), text);
        }
      }),
    ));

  it('reads an empty file', () => {
    assert.deepEqual([decodeText(Buffer.of()), decodeText(Buffer.of(0xff, 0xfe))], ['', '']);
  });

  it('throws on Latin-1, cut-off text and UTF-32', () => {
    for (const hex of ['636166e9', 'f09f98', 'fffe61', 'fffe000061000000', '0000feff00000061']) {
      assert.throws(() => decodeText(Buffer.from(hex, 'hex')), TypeError, hex);
    }
  });

  it('finds the line of the first bad byte, even after a replacement character that is really in the text', () =>
    check(
      fc.property(fc.array(fc.constantFrom('\n', '\r\n', '\ré', '😀', '\ufffd')), wholeText, (parts, rest) => {
        const [start, line] = [parts.join(''), 1 + parts.filter((part) => /[\r\n]/.test(part)).length];
        const utf8 = Buffer.concat([Buffer.from(start), Buffer.of(0xe9), Buffer.from(`\n${rest}`)]);
        const utf16 = () => Buffer.from(`\ufeff${start}\ud800\n${rest}`, 'utf16le');
        assert.deepEqual([utf8, utf16(), utf16().swap16()].map(firstUndecodableLine), [line, line, line]);
      }),
    ));
});
