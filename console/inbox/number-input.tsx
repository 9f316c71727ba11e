import type { ComponentProps } from 'react';
import { typing } from './typing.js';

interface NumberInputProps extends Omit<ComponentProps<'input'>, 'onChange'> {
  value: string;
  /** Enter submits the form only once the value differs from this. */
  initial: string;
  onChange: (value: string) => void;
}

/** A browser's number field drops letters and keeps digits, so "see ticket 102" would become an amount. This one empties. */
export function NumberInput({ initial, onChange, ...props }: NumberInputProps) {
  return (
    <input
      {...props}
      type="number"
      onChange={({ target }) => onChange(target.value)}
      onBeforeInput={(event) => {
        const inserted = event.data.length > 1 ? event.data.trim() : event.data;
        if (!/[\p{L} ]/u.test(inserted)) return;
        event.preventDefault();
        onChange('');
        typing.turnShortcutsOff();
        event.currentTarget.blur();
      }}
      onKeyDown={(event) => {
        if (event.key === 'Enter' && props.value === initial) event.preventDefault();
      }}
    />
  );
}
