import type { ReactNode } from 'react';

const RING = 'M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0';

const SHAPES = {
  alert: 'M12 4 2.5 20h19ZM12 10v4.5M12 17.4v.1',
  attach: 'm20 11-8.5 8.5a5 5 0 0 1-7-7L13 4a3.4 3.4 0 0 1 5 5l-8.5 8.3a1.7 1.7 0 0 1-2.4-2.4L15 7',
  back: 'm15 5-7 7 7 7',
  ban: `${RING}M5.7 5.7l12.6 12.6`,
  chart: 'M5 20v-7M12 20V4M19 20V9',
  check: 'm5 12.5 4.5 4.5L19 7',
  clock: `${RING}M12 7v5l3 2`,
  close: 'M6 6l12 12M18 6 6 18',
  current: `${RING}M14.5 12a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M13 12a1 1 0 1 1-2 0 1 1 0 0 1 2 0`,
  done: `${RING}M8 12.3l2.8 2.7L16 9.5`,
  down: 'M12 5v14m-6-6 6 6 6-6',
  download: 'M12 4v11m-5-5 5 5 5-5M5 20h14',
  external: 'M14 4h6v6M20 4l-9 9M18 14v6H4V6h6',
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  file: 'M6 3h8l5 5v13H6ZM14 3v5h5',
  folder: 'M3 5h6l2 3h10v11H3Z',
  fork: 'M7 4v16M7 15c0-5 10-2 10-8V4m-3 3 3-3 3 3',
  forward: 'm9 5 7 7-7 7',
  home: 'M4 11l8-7 8 7v9h-5v-6H9v6H4Z',
  inbox: 'M3 13l3-8h12l3 8v6H3ZM3 13h5l1 3h6l1-3h5',
  info: `${RING}M12 11v5M12 8v.1`,
  leave: 'M10 4H5v16h5M10 12h10m-4-4 4 4-4 4',
  list: 'M9 6h11M9 12h11M9 18h11M4.5 6v.1M4.5 12v.1M4.5 18v.1',
  moon: 'M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5',
  pause: 'M9 5v14M15 5v14',
  play: 'M7 5v14l12-7Z',
  plus: 'M12 5v14M5 12h14',
  question: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 16.5v.1`,
  ring: RING,
  screen: 'M3 5h18v11H3ZM8 20h8M12 16v4',
  send: 'M12 19V5m-6 6 6-6 6 6',
  shield: 'M12 3l8 3v6c0 4.5-3.2 7.8-8 9-4.8-1.2-8-4.5-8-9V6Z',
  spinner: 'M21 12a9 9 0 1 1-9-9',
  stop: 'M6 6h12v12H6Z',
  sun: 'M16 12a4 4 0 1 1-8 0 4 4 0 0 1 8 0M12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M17.6 17.6 19 19M5 19l1.4-1.4M17.6 6.4 19 5',
  thumbDown: 'M17 14V4H7l-3 8v2h6l-1 5 2 2ZM17 4h4v10h-4',
  thumbUp: 'M7 10v10h10l3-8v-2h-6l1-5-2-2ZM7 20H3V10h4',
  trash: 'M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13',
  undo: 'M9 4 4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-3',
  upload: 'M12 15V4M7 9l5-5 5 5M5 20h14',
};

export type IconName = keyof typeof SHAPES;

/** Decoration, unless it has a `label`. */
export function Icon({ name, label }: { name: IconName; label?: string }): ReactNode {
  const meaning = label ? { role: 'img', 'aria-label': label } : { 'aria-hidden': true };
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 24 24" {...meaning}>
      <path d={SHAPES[name]} />
    </svg>
  );
}
