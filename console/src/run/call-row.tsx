import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { subjectOf } from '../../../src/core/run/text.ts';
import { useSession } from '../api/session.ts';
import { base64Of } from '../api/transfer.ts';
import { duration, json } from '../format.ts';
import { runPath } from '../paths.ts';
import { DownloadButton } from '../ui/download.tsx';
import { Icon } from '../ui/icon.tsx';
import { Loaded } from '../ui/states.tsx';
import { Plain, revealed, useNow } from '../ui/text.tsx';
import { type Look, waitLook } from './status.tsx';
import type { CallEntry } from './timeline.ts';

const RESULTS = {
  ok: { name: 'Done', tone: 'good', icon: 'check' },
  error: { name: 'Failed', tone: 'bad', icon: 'failed' },
  denied: { name: 'Denied', tone: 'warn', icon: 'ban' },
  unknown: { name: 'Outcome unknown', tone: 'warn', icon: 'question' },
} as const;

function lookOf({ result, waitsFor, startedAt }: CallEntry): Look {
  if (result) return RESULTS[result.status];
  if (waitsFor) return waitLook(waitsFor);
  return startedAt
    ? { name: 'Running', tone: 'active', icon: 'spinner' }
    : { name: 'Not started', tone: 'neutral', icon: 'ring' };
}

/** A call that waits, for a timer, an answer or a sub-agent, has no working time, so its wait is shown. */
function timeTaken({ result, startedAt, finishedAt }: CallEntry): number {
  return result?.ms || (startedAt && finishedAt ? Date.parse(finishedAt) - Date.parse(startedAt) : 0);
}

function Elapsed({ since }: { since: string }): ReactNode {
  return duration(Math.max(0, useNow(200) - Date.parse(since)));
}

function Picture({ id, name, mediaType }: { id: string; name: string; mediaType: string }): ReactNode {
  const { client } = useSession();
  const query = useQuery({
    queryKey: ['picture', id, name],
    queryFn: async () => base64Of(await (await client.request('runs.attachment', { id, name })).blob()),
    staleTime: 'static',
  });
  return (
    <Loaded query={query}>
      {(bytes) => <img className="picture" alt="What the tool returned" src={`data:${mediaType};base64,${bytes}`} />}
    </Loaded>
  );
}

function Attachments({ runId: id, result }: { runId: string; result: NonNullable<CallEntry['result']> }): ReactNode {
  const download = (name: string, saveAs: string, words: string): ReactNode => (
    <DownloadButton key={name} operation="runs.attachment" input={{ id, name }} saveAs={saveAs}>
      {words}
    </DownloadButton>
  );
  return (
    <>
      {result.whole && download(result.whole, `${result.callId}.txt`, 'Download the whole result')}
      {result.media?.map(({ mediaType, attachment }) =>
        mediaType.startsWith('image/') ? (
          <Picture key={attachment} id={id} name={attachment} mediaType={mediaType} />
        ) : (
          download(attachment, `${result.callId}.pdf`, 'Download the document')
        ),
      )}
    </>
  );
}

function CallDetail({ call, runId }: { call: CallEntry; runId?: string }): ReactNode {
  const { input, decision, result } = call;
  return (
    <div className="call-detail">
      <p className="eyebrow">{decision?.input ? 'Input, as the agent gave it' : 'Input'}</p>
      <Plain code text={json(input)} />
      {decision?.input && (
        <>
          <p className="eyebrow">Input, as {decision.by.name} edited it</p>
          <Plain code text={json(decision.input)} />
        </>
      )}
      {result && (
        <>
          <p className="eyebrow">Result</p>
          <Plain code text={[result.summary, result.text].filter(Boolean).join('\n\n')} />
          {runId && <Attachments runId={runId} result={result} />}
        </>
      )}
    </div>
  );
}

interface Props {
  call: CallEntry;
  /** Absent in a replay, which has no server behind it. */
  runId?: string;
  isOpen: boolean;
  onToggle(): void;
}

export function CallRow({ call, runId, isOpen, onToggle }: Props): ReactNode {
  const { tool, input, result, decision, startedAt, childId } = call;
  const { name, tone, icon } = lookOf(call);
  const subject = subjectOf(decision?.input ?? input);
  const approved =
    decision?.decision === 'approve' && `${decision.input ? 'Edited and approved' : 'Approved'} by ${decision.by.name}`;
  return (
    <div className="call">
      <button type="button" className="call-line" aria-expanded={isOpen} onClick={onToggle}>
        <span className={`ink-${tone}`}>
          <Icon name={icon} label={name} />
        </span>
        <span className="call-text">
          <span className="truncated">
            <code>{tool}</code> {revealed(subject)}
          </span>
          <span className="meta">
            {approved && <span>{approved}</span>}
            <span className="truncated">{result?.summary ?? name}</span>
          </span>
        </span>
        <span className="call-time">
          {result && duration(timeTaken(call))}
          {runId && startedAt && !result && !call.waitsFor && <Elapsed since={startedAt} />}
        </span>
        <Icon name="forward" />
      </button>
      {childId && runId && (
        <Link className="call-child small" href={runPath(childId)}>
          Open the sub-agent
        </Link>
      )}
      {isOpen && <CallDetail call={call} runId={runId} />}
    </div>
  );
}
