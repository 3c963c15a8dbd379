import { elementScroll, useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useCallback, useRef, useState } from 'react';
import { Boundary } from '../shell/boundary.tsx';
import { Button } from '../ui/button.tsx';
import { DraftView, EntryView } from './entry-view.tsx';
import type { Timeline } from './timeline.ts';
import { useFollowing } from './use-following.ts';

interface Props {
  timeline: Timeline;
  runId?: string;
  onFork?(turn: number): void;
  /** What comes after the last entry. */
  children?: ReactNode;
}

/** Only the rows in view exist, so a run of any length costs the same to show. */
export function TimelineView({ timeline, runId, onFork, children }: Props): ReactNode {
  const { entries, draft, isAbandoned } = timeline;
  const scroller = useRef<HTMLDivElement>(null);
  const { isFollowing, follows, setFollowing } = useFollowing(scroller);
  const [opened, setOpened] = useState<ReadonlySet<number>>(new Set());
  const rows = useVirtualizer({
    count: entries.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 64,
    overscan: 12,
    useFlushSync: false,
    // It scrolls to hold the reader's place as rows are measured, which would fight with following the end.
    scrollToFn: (...request) => follows.current || elementScroll(...request),
  });
  const toggle = useCallback(
    (index: number) => {
      setFollowing(false);
      setOpened((before) => {
        const after = new Set(before);
        if (!after.delete(index)) after.add(index);
        return after;
      });
    },
    [setFollowing],
  );

  return (
    <div className="timeline">
      <div ref={scroller} className="timeline-scroller" tabIndex={0} role="region" aria-label="Steps">
        <div className="column">
          <div className="entries" style={{ height: rows.getTotalSize() }}>
            {rows.getVirtualItems().map(({ index, start }) => {
              const entry = entries[index];
              if (!entry) return null;
              const abandoned = isAbandoned(entry.seq);
              return (
                <div
                  key={index}
                  ref={rows.measureElement}
                  data-index={index}
                  className={abandoned ? 'entry entry-abandoned' : 'entry'}
                  style={{ top: start }}
                >
                  <Boundary>
                    <EntryView
                      {...{ entry, index, runId, onFork }}
                      isOpen={opened.has(index)}
                      isAbandoned={abandoned}
                      onToggle={toggle}
                    />
                  </Boundary>
                </div>
              );
            })}
          </div>
          {draft && <DraftView draft={draft} />}
          <div className="stack timeline-end">{children}</div>
        </div>
      </div>
      {!isFollowing && (
        <div className="to-end">
          <Button icon="down" label="Jump to the latest" onClick={() => setFollowing(true)} />
        </div>
      )}
    </div>
  );
}
