import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, isPassing } from '../client/index.ts';
import type { Approval } from '../core/run/approvals.ts';
import { Problem } from '../core/run/problem.ts';
import type { Question, Run } from '../core/run/run.ts';
import { renderApproval } from './render.ts';
import { paint } from './terminal.ts';

const RECHECK_MS = 1000;

type Prompts = typeof import('./prompts.ts');

/** Something that a run, or one of its sub-agents, needs a person for. */
interface Matter {
  key: string;
  /** What it is about, unless that is the last thing on the screen. */
  news?: string;
  /** How to settle it from elsewhere. */
  advice: string;
  prompt(prompts: Prompts, signal: AbortSignal): Promise<void>;
  isOpen(): Promise<boolean>;
}

function approvalMatter(client: Client, approval: Approval, rootId: string, inView?: string): Matter {
  const { id, runId } = approval;
  return {
    key: id,
    news: id === inView ? undefined : renderApproval(approval, runId === rootId ? undefined : runId),
    advice: `Waiting for a decision: dogged approve ${id}, or dogged deny ${id}`,
    prompt: ({ promptForDecision }, signal) => promptForDecision(client, approval, signal),
    isOpen: async () => (await client.call('approvals.get', { id })).status === 'open',
  };
}

function questionMatter(client: Client, { id }: Run, question: Question): Matter {
  const { from, text } = question;
  return {
    key: question.id,
    news: from && paint('yellow', `? The sub-agent ${from} asks: ${text}`),
    advice: `Waiting for an answer: dogged say ${id} "TEXT" --question-id ${question.id}`,
    prompt: ({ promptForAnswer }, signal) => promptForAnswer(client, id, question, signal),
    isOpen: async () => (await client.call('runs.get', { id: from ?? id })).question?.id === question.id,
  };
}

async function openMatters(client: Client, id: string, lastShown?: string): Promise<Matter[]> {
  const [run, approvals] = await Promise.all([
    client.call('runs.get', { id }),
    client.call('approvals.list', { runId: id }),
  ]);
  // Of several approvals each is shown in its turn, so that nobody decides one while reading another.
  const inView = approvals.data.length === 1 ? lastShown : undefined;
  const matters = approvals.data.map((approval) => approvalMatter(client, approval, id, inView));
  return run.question ? [...matters, questionMatter(client, run, run.question)] : matters;
}

/** Prompts until the person answers, or someone else does first. Returns false where they lack the right to. */
async function ask({ prompt, isOpen }: Matter): Promise<boolean> {
  const prompts = await import('./prompts.ts');
  const over = new AbortController();
  void (async () => {
    do await sleep(RECHECK_MS, undefined, { ref: false });
    while (!over.signal.aborted && (await isOpen().catch(() => true)));
    over.abort();
  })();
  try {
    await prompt(prompts, over.signal);
  } catch (error) {
    if (error instanceof prompts.Dismissed) {
      if (over.signal.aborted) console.error(paint('dim', 'It was settled from elsewhere.'));
      else process.emit('SIGINT');
    } else if (error instanceof Problem) {
      console.error(paint('red', error.message));
      return error.status !== 403;
    } else throw error;
  } finally {
    over.abort();
  }
  return true;
}

/**
 * Returns what to call while a run waits, with the id of the approval that was printed last, if nothing has followed it.
 * It prompts for the next open matter, or says once how to settle each.
 */
export function createAttendant(
  client: Client,
  id: string,
  { interactive }: { interactive: boolean },
): (lastShown?: string) => Promise<void> {
  const advised = new Set<string>();
  return async function attend(lastShown): Promise<void> {
    const matters = await openMatters(client, id, lastShown).catch((error) => {
      // The stream waits for a server that is restarting or busy, and so does this.
      if (isPassing(error)) return [];
      throw error;
    });
    for (const matter of matters.filter(({ key }) => !advised.has(key))) {
      if (matter.news) console.error(matter.news);
      if (interactive && (await ask(matter))) return;
      console.error(matter.advice);
      advised.add(matter.key);
    }
  };
}
