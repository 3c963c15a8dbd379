import type { RunEvent } from './events.ts';
import { bullets, firstBullets, paragraphs } from './text.ts';

/**
 * Returns a test for whether the rewinds have abandoned an event. Rewinds make the journal a tree: each continues from
 * an earlier event, which may itself lie on a branch that an earlier rewind abandoned.
 */
export function abandonedBy(rewinds: RunEvent<'run.rewound'>[]): (seq: number) => boolean {
  const gaps: { after: number; before: number }[] = [];
  for (const { seq, data } of rewinds.toReversed()) {
    if (seq <= (gaps.at(-1)?.after ?? Infinity)) gaps.push({ after: data.toSeq, before: seq });
  }
  return (seq) => gaps.some(({ after, before }) => after < seq && seq < before);
}

/** The last seq of a turn, given the first reply or rewind that follows its own reply. */
export function endOfTurn(next: RunEvent<'model.replied' | 'run.rewound'>): number {
  return next.type === 'model.replied' ? next.data.saw : next.seq - 1;
}

/** Collects the lasting effects of turns that a rewind or a fork drops, so that the model can be told of them. */
export function createEffectsSummary(): { add(event: RunEvent): void; describe(): string } {
  const files = new Set<string>();
  const external = new Map<string, string>();
  const delegated: string[] = [];
  const messages: string[] = [];
  const listed = (title: string, items: string[]): string | false =>
    items.length > 0 && `${title}\n${firstBullets(items)}`;
  return {
    add({ type, data }) {
      if (type === 'message.received') messages.push(`${data.by.name} (${data.by.kind}): ${data.text}`);
      if (type === 'tool.started' && data.effect === 'external') external.set(data.callId, data.label);
      if (type === 'tool.started' && data.tool === 'delegate') delegated.push(data.label);
      if (type !== 'tool.finished') return;
      for (const { path } of data.changes ?? []) files.add(path);
      if (external.has(data.callId)) external.set(data.callId, `${external.get(data.callId)} (${data.status})`);
    },
    describe: () =>
      paragraphs(
        listed('They changed these files, and the changes remain:', [...files]),
        listed('They made these calls, which cannot be undone. Do not repeat them:', [...external.values()]),
        listed('They started these sub-agents, which may have changed files or made such calls too:', delegated),
        messages.length > 0 && `These messages came during them, and still hold:\n${bullets(messages)}`,
      ) || 'They changed nothing.',
  };
}
