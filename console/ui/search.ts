import { useEffect, useEffectEvent, useState } from 'react';

const DEBOUNCE_MS = 250;

/** The props of a search box that shows `search`. It calls `onSearch` with the new text once the typing pauses. */
export function useSearchBox(search: string, onSearch: (text: string) => void) {
  const [typed, setTyped] = useState<string>();
  const onPause = useEffectEvent(onSearch);
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      onPause(typed);
      setTyped(undefined);
    }, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return {
    type: 'search',
    value: typed ?? search,
    onChange: ({ target }: { target: { value: string } }) => setTyped(target.value),
  };
}
