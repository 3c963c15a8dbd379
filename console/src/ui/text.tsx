import { memo, type ReactNode, useEffect, useState } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { count, head } from '../../../src/core/run/text.ts';
import { fromNow, moment } from '../format.ts';
import { Button } from './button.tsx';

/** Parsing Markdown can take time out of all proportion to its length, so more than this is shown as it is. */
const LONGEST_MARKDOWN = 20_000;
const SHOWN_AT_ONCE = 50_000;

/** Characters that draw nothing, or reorder what is around them, and so could disguise what a person approves. */
const INVISIBLE = /[^\P{Cc}\t\n\r]|\r(?!\n|$)|[\u200b\u2060\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

export function revealed(text: string): string {
  return text.replace(INVISIBLE, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

const Heading: Components['h1'] = ({ children }) => <p className="prose-heading">{children}</p>;

const HARMLESS: Components = {
  a: ({ href = '', children }) =>
    /^(https?:\/\/|mailto:)/i.test(href) ? (
      <a href={href} title={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  // Loading an image would send its address, and whatever a model had put in it, to a stranger.
  img: ({ src, alt }) => <span className="muted">{`[Image: ${[alt, src].filter(Boolean).join(', ')}]`}</span>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  pre: ({ children }) => <pre className="code">{children}</pre>,
  table: ({ children }) => (
    <div className="scrolls" tabIndex={0}>
      <table className="table">{children}</table>
    </div>
  ),
  ...Object.fromEntries(['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((tag) => [tag, Heading])),
};

/** Markdown from a model, a tool or a file. HTML in it is shown as text, and it loads nothing. */
export const Markdown = memo(({ text }: { text: string }): ReactNode => {
  // Nesting this deep would overflow the parser's stack.
  if (text.length > LONGEST_MARKDOWN || /(?:[>*_[+-][ \t]*){200}/.test(text)) return <Plain text={text} />;
  return (
    <div className="prose">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={HARMLESS}>
        {text}
      </ReactMarkdown>
    </div>
  );
});

/** Text exactly as it is. A long one comes a part at a time, and says so. */
export function Plain({ text, code = false }: { text: string; code?: boolean }): ReactNode {
  const [length, setLength] = useState(SHOWN_AT_ONCE);
  const shown = head(text, length);
  return (
    <>
      {code ? (
        <pre className="code code-block" tabIndex={0}>
          {revealed(shown)}
        </pre>
      ) : (
        <p className="plain">{shown}</p>
      )}
      {text.length > length && (
        <Button kind="quiet" onClick={() => setLength(length * 4)}>
          Show more ({count(text.length - length, 'character')} left)
        </Button>
      )}
    </>
  );
}

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function Ago({ time }: { time: string }): ReactNode {
  useNow(30_000);
  return (
    <time dateTime={time} title={moment(time)}>
      {fromNow(time, Date.now())}
    </time>
  );
}
