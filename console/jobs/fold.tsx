import { ChevronRight } from 'lucide-react';
import { createContext, useContext, type ReactNode } from 'react';

/** What the reader opened. It is kept above the rows, which come and go as they scroll. */
export const Opened = createContext({ keys: new Set<string>(), toggle: (_key: string) => {} });

export function useOpened(key: string): [boolean, () => void] {
  const { keys, toggle } = useContext(Opened);
  return [keys.has(key), () => toggle(key)];
}

interface FoldProps {
  id: string;
  line: ReactNode;
  /** Stands for the children while they are folded away. */
  gist?: ReactNode;
  children: ReactNode;
}

export function Fold({ id, line, gist, children }: FoldProps) {
  const [isOpen, toggle] = useOpened(id);
  return (
    <div>
      <button type="button" className="jobs-fold" aria-expanded={isOpen} onClick={toggle}>
        {line}
        <ChevronRight />
      </button>
      {isOpen ? <div className="stack jobs-opened">{children}</div> : gist}
    </div>
  );
}
