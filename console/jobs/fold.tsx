import { ChevronRight } from 'lucide-react';
import { createContext, useContext, type ReactNode } from 'react';

/** Which rows are expanded. The state is held outside the rows, because they are unmounted when scrolled out of view. */
export const Opened = createContext({ keys: new Set<string>(), toggle: (_key: string) => {} });

export function useOpened(key: string): [boolean, () => void] {
  const { keys, toggle } = useContext(Opened);
  return [keys.has(key), () => toggle(key)];
}

interface CollapsibleProps {
  id: string;
  line: ReactNode;
  /** A summary that is shown while the row is collapsed. */
  summary?: ReactNode;
  children: ReactNode;
}

export function Collapsible({ id, line, summary, children }: CollapsibleProps) {
  const [isOpen, toggle] = useOpened(id);
  return (
    <div>
      <button type="button" className="line jobs-fold" aria-expanded={isOpen} onClick={toggle}>
        {line}
        <ChevronRight className="muted" />
      </button>
      {isOpen ? <div className="stack jobs-opened">{children}</div> : summary}
    </div>
  );
}
