import { memo, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { StatusInfo } from '../../../src/core/run/run.ts';
import { json, money, percent } from '../format.ts';
import { runPath } from '../paths.ts';
import { Button } from '../ui/button.tsx';
import { Icon } from '../ui/icon.tsx';
import { Badge } from '../ui/states.tsx';
import { Ago, Markdown, Plain, revealed } from '../ui/text.tsx';
import { CallRow } from './call-row.tsx';
import { lookOf } from './status.tsx';
import type { Draft, Entry } from './timeline.ts';

interface Folding {
  isOpen: boolean;
  onToggle(): void;
}

function Unfold({ isOpen, onToggle, children }: Folding & { children: string }): ReactNode {
  return (
    <button type="button" className="unfold" aria-expanded={isOpen} onClick={onToggle}>
      {children}
      <Icon name="forward" />
    </button>
  );
}

function Message({ entry: { from, text, files = [], at } }: { entry: Entry<'message'> }): ReactNode {
  return (
    <div className="message">
      <p className="meta">
        <strong>{from}</strong>
        <Ago time={at} />
      </p>
      <Plain text={text} />
      {files.length > 0 && (
        <p className="muted small">
          <Icon name="attach" /> {revealed(files.map((path) => path.split('/').at(-1)).join(', '))}
        </p>
      )}
    </div>
  );
}

interface ReplyProps extends Folding {
  entry: Entry<'reply'>;
  isAbandoned: boolean;
  onFork?(turn: number): void;
}

function Reply({ entry: { turn, text, thinking, usage }, isAbandoned, onFork, ...folding }: ReplyProps): ReactNode {
  return (
    <div className="reply">
      <div className="turn">
        <strong>Turn {turn}</strong>
        {isAbandoned && <Badge>Abandoned</Badge>}
        {usage.usd > 0 && <span>{money(usage.usd)}</span>}
        {thinking && <Unfold {...folding}>Thinking</Unfold>}
        <span className="turn-rule" />
        {onFork && !isAbandoned && (
          <Button kind="quiet" icon="fork" label={`Fork after turn ${turn}`} onClick={() => onFork(turn)} />
        )}
      </div>
      {folding.isOpen && <p className="thinking">{thinking}</p>}
      {text && <Markdown text={text} />}
    </div>
  );
}

export function DraftView({ draft: { turn, text, thinking } }: { draft: Draft }): ReactNode {
  return (
    <div className="reply">
      <div className="turn">
        <strong>Turn {turn}</strong>
        <span className="turn-rule" />
      </div>
      {thinking && <p className="thinking">{thinking}</p>}
      {text && <Markdown text={text} />}
    </div>
  );
}

function Ending({ statusInfo }: { statusInfo: StatusInfo }): ReactNode {
  const { name, tone, icon } = lookOf(statusInfo);
  const { status, result, error } = statusInfo;
  return (
    <div className="card ending">
      <p className={`ending-title ink-${tone}`}>
        <Icon name={icon} />
        {name}
        {result?.confidence !== undefined && <span className="muted small">{percent(result.confidence)} sure</span>}
      </p>
      {error && <Plain text={error.message} />}
      {result && <Markdown text={result.summary} />}
      {result?.findings?.map(({ claim, source = 'No source', confidence, asOf }, index) => (
        <div key={index}>
          <Plain text={claim} />
          <p className="meta">
            <span>{source}</span>
            <span>{percent(confidence)} sure</span>
            {asOf && <span>as of {asOf}</span>}
          </p>
        </div>
      ))}
      {status === 'completed' && result?.data !== undefined && <Plain code text={json(result.data)} />}
    </div>
  );
}

function NoteLine({ entry, ...folding }: Folding & { entry: Entry<'note'> }): ReactNode {
  const { text, tone = 'neutral', detail, runId } = entry;
  return (
    <div className="note">
      <span className={`ink-${tone}`}>
        <Icon name={tone === 'neutral' ? 'info' : 'alert'} />
      </span>
      <div>
        {text} {runId && <Link href={runPath(runId)}>Open the original</Link>}
        {detail && <Unfold {...folding}>Details</Unfold>}
        {detail && folding.isOpen && <Plain code text={detail} />}
      </div>
    </div>
  );
}

interface Props {
  entry: Entry;
  index: number;
  runId?: string;
  isOpen: boolean;
  isAbandoned: boolean;
  onToggle(index: number): void;
  onFork?(turn: number): void;
}

export const EntryView = memo(({ entry, index, runId, isOpen, isAbandoned, onToggle, onFork }: Props): ReactNode => {
  const folding = { isOpen, onToggle: () => onToggle(index) };
  switch (entry.kind) {
    case 'message':
      return <Message entry={entry} />;
    case 'reply':
      return <Reply entry={entry} isAbandoned={isAbandoned} onFork={onFork} {...folding} />;
    case 'call':
      return <CallRow call={entry} runId={runId} {...folding} />;
    case 'note':
      return <NoteLine entry={entry} {...folding} />;
    case 'ending':
      return <Ending statusInfo={entry.statusInfo} />;
  }
});
