import { type RefObject, useCallback, useEffect, useRef, useState } from 'react';

/** Within this many pixels of the end, the reader counts as being there. */
const NEAR_END = 40;

/** A scroll this soon after one of these events is the reader's doing. */
const GESTURE_MS = 500;
const GESTURES = ['wheel', 'touchmove', 'keydown', 'pointerdown', 'focusin'];

const distanceToEnd = (box: HTMLElement): number => box.scrollHeight - box.scrollTop - box.clientHeight;
const scrollToEnd = (box: HTMLElement): void => box.scrollTo(0, box.scrollHeight);

interface Following {
  isFollowing: boolean;
  /** The same, but up to date at once. State is a frame late, in which the list would be pulled back down. */
  follows: RefObject<boolean>;
  setFollowing(following: boolean): void;
}

/** Keeps the end in view as it grows, until the reader scrolls away from it. */
export function useFollowing(scroller: RefObject<HTMLElement | null>): Following {
  const [isFollowing, showFollowing] = useState(true);
  const follows = useRef(true);
  const setFollowing = useCallback((following: boolean) => {
    follows.current = following;
    showFollowing(following);
  }, []);

  useEffect(() => {
    const box = scroller.current;
    if (!box?.firstElementChild) return;
    let top = box.scrollTop;
    let gestureAt = -Infinity;
    const onScroll = ({ timeStamp }: Event): void => {
      const rise = top - box.scrollTop;
      top = box.scrollTop;
      // Rows that prove shorter than estimated make the list rise too, but by little and with no gesture.
      const isByReader = timeStamp - gestureAt < GESTURE_MS || rise > box.clientHeight;
      if (rise > 0 && isByReader && distanceToEnd(box) > 1) setFollowing(false);
      else if (rise < 0 && distanceToEnd(box) < NEAR_END) setFollowing(true);
    };
    const stop = new AbortController();
    const options = { signal: stop.signal, passive: true };
    box.addEventListener('scroll', onScroll, options);
    for (const type of GESTURES) box.addEventListener(type, ({ timeStamp }) => (gestureAt = timeStamp), options);
    const observer = new ResizeObserver(() => follows.current && scrollToEnd(box));
    observer.observe(box.firstElementChild);
    observer.observe(box);
    return () => {
      observer.disconnect();
      stop.abort();
    };
  }, [scroller, setFollowing]);

  useEffect(() => {
    if (isFollowing && scroller.current) scrollToEnd(scroller.current);
  }, [scroller, isFollowing]);

  return { isFollowing, follows, setFollowing };
}
