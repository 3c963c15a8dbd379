import { type ReactNode, useEffect, useId } from 'react';
import { Link, useLocation } from 'wouter';
import { oneLine } from '../../../src/core/run/text.ts';

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${oneLine(title, 60)} · Dogged`;
  }, [title]);
}

interface Titled {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, actions, children }: Titled): ReactNode {
  useTitle(title);
  return (
    <div className="page">
      <header className="heading">
        <div>
          <h1>{title}</h1>
          {about && <p className="muted wide-only">{about}</p>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Section({ title, about, actions, children }: Titled): ReactNode {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <div className="heading">
        <div>
          <h2 id={id}>{title}</h2>
          {about && <p className="muted small">{about}</p>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

interface Tab {
  href: string;
  name: ReactNode;
  className?: string;
}

export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): ReactNode {
  const [location] = useLocation();
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map(({ href, name, className }) => (
        <Link key={href} href={href} className={className} aria-current={href.split('?')[0] === location && 'page'}>
          {name}
        </Link>
      ))}
    </nav>
  );
}

/** Names and values. One whose value is missing is left out. */
export function Facts({ facts, tiles = false }: { facts: Record<string, ReactNode>; tiles?: boolean }): ReactNode {
  return (
    <dl className={tiles ? 'tiles' : 'facts'}>
      {Object.entries(facts)
        .filter(([, value]) => !!value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface RowProps {
  lead?: ReactNode;
  title: string;
  href?: string;
  detail?: ReactNode;
  children?: ReactNode;
}

/** One line of a `ul.rows`. With `href`, all of it is a link, but for the controls at its end. */
export function Row({ lead, title, href, detail, children }: RowProps): ReactNode {
  return (
    <li className="row">
      {lead}
      <div className="row-text">
        {href ? (
          <Link className="row-title" href={href}>
            {title}
          </Link>
        ) : (
          <p className="row-title">{title}</p>
        )}
        {detail && <div className="meta">{detail}</div>}
      </div>
      {children && <div className="row-end">{children}</div>}
    </li>
  );
}

interface TableProps<Item> {
  label: string;
  items: Item[];
  /** Each column's heading, and how to fill its cells. */
  columns: Record<string, (item: Item) => ReactNode>;
}

export function Table<Item>({ label, items, columns }: TableProps<Item>): ReactNode {
  return (
    <div className="card scrolls" tabIndex={0} role="group" aria-label={label}>
      <table className="table">
        <thead>
          <tr>
            {Object.keys(columns).map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item, index) => (
            <tr key={index}>
              {Object.entries(columns).map(([name, cell]) => (
                <td key={name}>{cell(item)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
