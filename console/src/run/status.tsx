import type { ReactNode } from 'react';
import type { StatusInfo } from '../../../src/core/run/run.ts';
import { sentenceCase } from '../format.ts';
import type { IconName } from '../ui/icon.tsx';
import { Badge, type Tone } from '../ui/states.tsx';

export interface Look {
  name: string;
  tone: Tone;
  icon: IconName;
}

const WAITS: Record<string, Look> = {
  approval: { name: 'Needs approval', tone: 'warn', icon: 'shield' },
  answer: { name: 'Needs an answer', tone: 'warn', icon: 'question' },
  timer: { name: 'Sleeping', tone: 'neutral', icon: 'clock' },
  child: { name: 'With a sub-agent', tone: 'active', icon: 'fork' },
};

const OUTCOMES = {
  achieved: { name: 'Achieved', tone: 'good', icon: 'done' },
  partial: { name: 'Partly done', tone: 'warn', icon: 'alert' },
  blocked: { name: 'Blocked', tone: 'warn', icon: 'ban' },
} as const;

export function waitLook(reason: string | null): Look {
  return WAITS[reason ?? ''] ?? { name: 'Waiting', tone: 'neutral', icon: 'clock' };
}

export function lookOf({ status, reason, result, cancelling }: StatusInfo & { cancelling?: boolean }): Look {
  if (cancelling) return { name: 'Cancelling', tone: 'neutral', icon: 'spinner' };
  switch (status) {
    case 'queued':
      return { name: 'Queued', tone: 'neutral', icon: 'clock' };
    case 'running':
      return { name: sentenceCase(reason ?? status), tone: 'active', icon: 'spinner' };
    case 'waiting':
      return waitLook(reason);
    case 'paused':
      return { name: reason === 'limit' ? 'Paused at a limit' : 'Paused', tone: 'warn', icon: 'pause' };
    case 'completed':
      return OUTCOMES[result?.outcome ?? 'achieved'];
    case 'failed':
      return { name: 'Failed', tone: 'bad', icon: 'failed' };
    case 'cancelled':
      return { name: 'Cancelled', tone: 'neutral', icon: 'ban' };
  }
}

export function StatusBadge({ run }: { run: Parameters<typeof lookOf>[0] }): ReactNode {
  const { name, tone } = lookOf(run);
  return <Badge tone={tone}>{name}</Badge>;
}
