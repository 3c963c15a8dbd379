import { type ReactNode, useEffect, useRef, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { isPassing } from '../../../src/client/index.ts';
import { useSession } from '../api/session.ts';
import logo from '../icon.svg';
import { useInbox } from '../inbox/use-inbox.ts';
import { Button } from '../ui/button.tsx';
import { Icon, type IconName } from '../ui/icon.tsx';
import { applyTheme, savedTheme } from './theme.ts';

const PLACES: { href: string; name: string; icon: IconName }[] = [
  { href: '/', name: 'Home', icon: 'home' },
  { href: '/inbox', name: 'Inbox', icon: 'inbox' },
  { href: '/runs', name: 'Runs', icon: 'list' },
  { href: '/workspace', name: 'Workspace', icon: 'folder' },
  { href: '/quality', name: 'Quality', icon: 'chart' },
];

const THEMES = {
  system: { icon: 'screen', next: 'light' },
  light: { icon: 'sun', next: 'dark' },
  dark: { icon: 'moon', next: 'system' },
} as const;

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src={logo} alt="" />
      Dogged
    </span>
  );
}

function Account(): ReactNode {
  const { me, signOut } = useSession();
  const [theme, setTheme] = useState(savedTheme);
  const { icon, next } = THEMES[theme];
  useEffect(() => applyTheme(theme), [theme]);
  return (
    <div className="account">
      <p>
        <span className="account-name">{me.name}</span>
        {me.role !== me.name && <span className="muted small">{me.role}</span>}
      </p>
      <Button kind="quiet" icon={icon} label={`Theme: ${theme}. Switch to ${next}`} onClick={() => setTheme(next)} />
      <Button kind="quiet" icon="leave" label="Sign out" onClick={() => void signOut()} />
    </div>
  );
}

export function Layout({ children }: { children: ReactNode }): ReactNode {
  const [location] = useLocation();
  const inbox = useInbox();
  const main = useRef<HTMLElement>(null);
  const place = `/${location.split('/')[1]}`;

  useEffect(() => {
    main.current?.scrollTo(0, 0);
    // Following a link removes it, and the focus would otherwise fall back to the top of the document.
    if (document.activeElement === document.body) main.current?.focus();
  }, [location]);

  return (
    <div className="layout">
      <header className="masthead">
        <a className="skip button button-primary" href="#main">
          Skip to content
        </a>
        <Brand />
        <nav className="places" aria-label="Main">
          {PLACES.map(({ href, name, icon }) => (
            <Link key={href} href={href} aria-current={href === place && 'page'}>
              <Icon name={icon} />
              {name}
              {href === '/inbox' && inbox.size > 0 && (
                <span className="counter">
                  {inbox.size}
                  {inbox.more && '+'}
                </span>
              )}
            </Link>
          ))}
        </nav>
        <Account />
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        {inbox.error && isPassing(inbox.error) && (
          <p className="offline tone-warn" role="alert">
            <Icon name="spinner" />
            The server is not answering. Nothing is lost, and this page will catch up when it is back.
          </p>
        )}
        {children}
      </main>
    </div>
  );
}
