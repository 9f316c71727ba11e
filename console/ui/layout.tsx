import { ChevronLeft } from 'lucide-react';
import { Fragment, useEffect, type ReactNode } from 'react';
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
          <Link href={back.href} className="back small">
            <ChevronLeft />
            {back.label}
          </Link>
        )}
        <div className="row apart">
          <div className="row">
            <h1>
              <Text>{title}</Text>
            </h1>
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

export function Section({
  title,
  actions,
  card,
  children,
}: {
  title: string;
  actions?: ReactNode;
  card?: boolean;
  children: ReactNode;
}) {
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

/** Each tab is a link, so that it has an address and the back button works. */
export function Tabs({
  label,
  current,
  tabs,
}: {
  label: string;
  current: string;
  tabs: { href: string; label: ReactNode }[];
}) {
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

/** Names and values. A pair with nothing to show is left out. */
export function Fields({ children }: { children: [name: ReactNode, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {children.map(
        ([name, value], at) =>
          (value || value === 0) && (
            <Fragment key={at}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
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
