import { ChevronLeft } from 'lucide-react';
import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Tone } from './states.js';
import { Text } from './text.js';

interface PageProps {
  title: string;
  /** Beside the title, such as a status. */
  badge?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  back?: { href: string; label: string };
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, badge, about, actions, back, narrow, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Longwatch`;
  }, [title]);
  return (
    <div className={narrow ? 'page narrow' : 'page'}>
      <header className="stack tight">
        {back && (
          <Link href={back.href} className="line back muted small">
            <ChevronLeft />
            {back.label}
          </Link>
        )}
        <div className="row apart">
          <div className="row">
            <Text as="h1">{title}</Text>
            {badge}
          </div>
          {actions && <div className="row">{actions}</div>}
        </div>
        {about && <div className="muted">{about}</div>}
      </header>
      {children}
    </div>
  );
}

type SectionProps = { title: string; actions?: ReactNode; card?: boolean; children: ReactNode };

export function Section({ title, actions, card, children }: SectionProps) {
  return (
    <section className={card ? 'card stack' : 'stack'}>
      <div className="row apart">
        <h2>{title}</h2>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

type Tab = { href: string; label: ReactNode };

/** Each tab is a link, so that it has an address and the back button works. */
export function Tabs({ label, current, tabs }: { label: string; current: string; tabs: Tab[] }) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link key={tab.href} href={tab.href} aria-current={tab.href === current ? 'page' : undefined}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}

/** A list of names and values. Each child is a `Fact`. */
export function Facts({ children }: { children: ReactNode }) {
  return <dl className="facts">{children}</dl>;
}

/** Its value is `children`, or the untrusted `text`. It is left out if it has no value to show. */
export function Fact({ name, text, children }: { name: ReactNode; text?: string | null; children?: ReactNode }) {
  if (!text && !children && children !== 0) return null;
  return (
    <>
      <dt>{name}</dt>
      <dd>{text ? <Text>{text}</Text> : children}</dd>
    </>
  );
}

/** A table with a name in each row, then numbers. */
export function NumberTable({ label, columns, children }: { label: string; columns: string[]; children: ReactNode }) {
  return (
    <table className="number-table number" aria-label={label}>
      <thead className="muted small">
        <tr>
          {columns.map((name) => (
            <th key={name} scope="col">
              {name}
            </th>
          ))}
        </tr>
      </thead>
      {children}
    </table>
  );
}

export function Meter({ label, value, max, tone }: { label: string; value: number; max: number; tone?: Tone }) {
  const shown = Math.min(value, max);
  return (
    <div
      className={tone ? `meter tone-${tone}` : 'meter'}
      role="meter"
      aria-label={label}
      aria-valuenow={shown}
      aria-valuemin={0}
      aria-valuemax={max}
    >
      <div style={{ width: `${(100 * shown) / (max || 1)}%` }} />
    </div>
  );
}
