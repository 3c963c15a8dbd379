import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/index.ts';
import type { Approval } from '../domain/approvals.ts';
import { Problem } from '../domain/problem.ts';
import type { Run } from '../domain/run.ts';
import { renderDiff } from './render.ts';
import { paint } from './terminal.ts';

const RECHECK_MS = 1000;

type Prompts = typeof import('./prompts.ts');

/** Something that a run, or one of its sub-agents, needs a person for. */
interface Matter {
  key: string;
  /** What the watched run's own events have not shown. */
  news?: string;
  /** How to settle it from elsewhere. */
  advice: string;
  prompt?: { show(prompts: Prompts, signal: AbortSignal): Promise<void>; isOpen(): Promise<boolean> };
}

function approvalMatter(client: Client, approval: Approval, rootId: string): Matter {
  const { id, runId, tool, reasons, preview } = approval;
  const heading = paint('yellow', `? The sub-agent ${runId} needs approval for ${tool}. ${reasons.join(' ')}`);
  return {
    key: id,
    news: runId === rootId ? undefined : `${heading}\n${renderDiff(preview)}`,
    advice: `Waiting for a decision: dogged approve ${id}, or dogged deny ${id}`,
    prompt: {
      show: ({ promptForDecision }, signal) => promptForDecision(client, approval, signal),
      isOpen: async () => (await client.call('approvals.get', { id })).status === 'open',
    },
  };
}

function runMatter(client: Client, { id, turns, status, question, result }: Run, rootId: string): Matter | undefined {
  const key = `${id} ${turns} ${question?.text}`;
  if (status === 'paused' && id !== rootId) {
    const news = paint('yellow', `! The sub-agent ${id} is paused. ${result?.summary}`);
    return { key, news, advice: `Waiting for: dogged resume ${id}` };
  }
  if (!question) return undefined;
  return {
    key,
    news: id === rootId ? undefined : paint('yellow', `? The sub-agent ${id} asks: ${question.text}`),
    advice: `Waiting for an answer: dogged say ${id} "TEXT"`,
    prompt: {
      show: ({ promptForAnswer }, signal) => promptForAnswer(client, id, question, signal),
      isOpen: async () => (await client.call('runs.get', { id })).question?.text === question.text,
    },
  };
}

async function withHeldDescendants(client: Client, run: Run): Promise<Run[]> {
  const { data } = await client.call('runs.list', { parentId: run.id, status: ['waiting', 'paused'], limit: 500 });
  const parents = data.filter(({ reason }) => reason === 'child');
  const deeper = await Promise.all(parents.map((parent) => withHeldDescendants(client, parent)));
  return [run, ...data.filter((child) => !parents.includes(child)), ...deeper.flat()];
}

async function openMatters(client: Client, id: string): Promise<Matter[]> {
  const [{ data: approvals }, runs] = await Promise.all([
    client.call('approvals.list', { runId: id }),
    client.call('runs.get', { id }).then((run) => withHeldDescendants(client, run)),
  ]);
  return [
    ...approvals.map((approval) => approvalMatter(client, approval, id)),
    ...runs.flatMap((run) => runMatter(client, run, id) ?? []),
  ];
}

/** Prompts until the person answers, or someone else does first. Returns false where they lack the right to. */
async function ask({ show, isOpen }: NonNullable<Matter['prompt']>): Promise<boolean> {
  const prompts = await import('./prompts.ts');
  const over = new AbortController();
  void (async () => {
    do await sleep(RECHECK_MS, undefined, { ref: false });
    while (!over.signal.aborted && (await isOpen().catch(() => true)));
    over.abort();
  })();
  try {
    await show(prompts, over.signal);
  } catch (error) {
    if (error instanceof prompts.Dismissed) {
      if (!over.signal.aborted) process.emit('SIGINT');
    } else if (error instanceof Problem) {
      console.error(paint('red', error.message));
      return error.status !== 403;
    } else throw error;
  } finally {
    over.abort();
  }
  return true;
}

/** Returns what to call while a run waits. It prompts for the next open matter, or says once how to settle each. */
export function createAttendant(client: Client, id: string, { interactive }: { interactive: boolean }) {
  const advised = new Set<string>();
  return async function attend(): Promise<void> {
    const matters = await openMatters(client, id).catch((error) => {
      // The stream waits for a server that is restarting or busy, and so does this.
      if (error instanceof Problem && (error.status >= 500 || error.status === 429)) return [];
      throw error;
    });
    for (const { key, news, advice, prompt } of matters.filter((matter) => !advised.has(matter.key))) {
      if (news) console.error(news);
      if (interactive && prompt && (await ask(prompt))) return;
      console.error(advice);
      advised.add(key);
    }
  };
}
