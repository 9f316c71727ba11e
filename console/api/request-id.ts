import { useRef } from 'react';

/** An idempotency key for a request. `crypto.randomUUID` is not used, because it needs HTTPS. */
export function newRequestId(): string {
  return `console_${Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/** Gives the same id for as long as the body is the same, so that a double click or a second try acts once. */
export function useRequestId(): (body: object) => string {
  const last = useRef<{ text: string; id: string }>(undefined);
  return (body) => {
    const text = JSON.stringify(body);
    if (last.current?.text !== text) last.current = { text, id: newRequestId() };
    return last.current.id;
  };
}
