import { useRef } from 'react';
import { newRequestId } from './client.js';

/** Gives the same id for as long as the body is the same, so that a double click or a second try acts once. */
export function useRequestId(): (body: object) => string {
  const last = useRef<{ text: string; id: string }>(undefined);
  return (body) => {
    const text = JSON.stringify(body);
    if (last.current?.text !== text) last.current = { text, id: newRequestId() };
    return last.current.id;
  };
}
