// Links and images in untrusted Markdown. A link's address is always shown, and no image is loaded.
import type { ReactNode } from 'react';
import { Text } from './text.js';

const PROTOCOLS = new Set(['http:', 'https:', 'mailto:']);

export function Address({ href, children }: { href: string; children?: ReactNode }) {
  const url = URL.canParse(href) ? new URL(href) : undefined;
  // A URL with credentials is not linked, because the part before the @ can look like the host.
  const isFollowed = url && PROTOCOLS.has(url.protocol) && !url.username && !url.password;
  const address = isFollowed ? (
    <a href={url.href} target="_blank" rel="noopener noreferrer" referrerPolicy="no-referrer">
      {url.href}
    </a>
  ) : (
    <Text exact>{href}</Text>
  );
  return children === href ? (
    address
  ) : (
    <>
      {children} <span className="muted">({address})</span>
    </>
  );
}

export function ImageAddress({ src, alt }: { src: string; alt?: string }) {
  return <Text className="muted" exact>{`[Image${alt ? `: ${alt}` : ''}] (${src})`}</Text>;
}
