import { type ReactElement, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from 'react';
import { Button } from '../ui/button.tsx';

/** A press this soon after a card has appeared or moved was meant for whatever was there before. */
const HOLD_MS = 1000;

interface PlaceProps {
  /** Absent once the request has left the list. */
  card: ReactNode;
  followsEnd: boolean;
  onClear(): void;
}

/** A card's place on the page. It takes no input just after it moves, and keeps its size when the card goes. */
function Place({ card, followsEnd, onClear }: PlaceProps): ReactNode {
  const place = useRef<HTMLFieldSetElement>(null);
  const last = useRef<{ position?: string; height?: number }>({});
  const [moves, setMoves] = useState(0);
  const [movesSeen, setMovesSeen] = useState<number>();

  function measure(): void {
    const box = place.current;
    if (!box?.parentElement || box.offsetHeight === 0) return;
    const position = [box.offsetTop, followsEnd && box.parentElement.offsetHeight].join();
    // Someone who is typing in a card knows which it is, and disabling it would take their cursor away.
    const isInUse = box.querySelector('textarea:focus') !== null;
    if (position !== last.current.position && !isInUse) setMoves((count) => count + 1);
    last.current = { position, height: box.offsetHeight };
  }

  useLayoutEffect(measure);
  useEffect(() => {
    const observer = new ResizeObserver(measure);
    if (place.current?.parentElement) observer.observe(place.current.parentElement);
    return () => observer.disconnect();
  });
  useEffect(() => {
    const timer = setTimeout(() => setMovesSeen(moves), HOLD_MS);
    return () => clearTimeout(timer);
  }, [moves]);

  return (
    <fieldset ref={place} className="place" role="presentation" disabled={movesSeen !== moves}>
      {card ?? (
        <div className="vacated" style={{ height: last.current.height }}>
          <p className="muted small">This request has left the list.</p>
          <Button kind="quiet" onClick={onClear}>
            Close the gaps
          </Button>
        </div>
      )}
    </fieldset>
  );
}

/**
 * Approval and question cards, such that a press never lands on one that nobody has read: a card that goes leaves a
 * gap, and a new one joins at the end. `followsEnd` is for a page that scrolls to keep the end of the list in view.
 */
export function RequestList({ cards, followsEnd = false }: { cards: ReactElement[]; followsEnd?: boolean }): ReactNode {
  const byKey = new Map(cards.map((card) => [card.key, card]));
  const [order, setOrder] = useState([...byKey.keys()]);
  const added = [...byKey.keys()].filter((key) => !order.includes(key));
  if (added.length > 0) setOrder([...order, ...added]);
  const clear = (): void => setOrder(order.filter((key) => byKey.has(key)));
  return (
    <div className="stack">
      {order.map((key) => (
        <Place key={key} card={byKey.get(key)} followsEnd={followsEnd} onClear={clear} />
      ))}
    </div>
  );
}
