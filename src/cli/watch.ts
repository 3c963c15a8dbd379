import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/index.ts';
import type { Delta, RunEvent } from '../domain/events.ts';
import { renderEvent } from './render.ts';
import { paint, plain } from './terminal.ts';

/** Prints the model's text as it comes, and each event after it, without printing a reply twice. */
function createPrinter(): (event: RunEvent | Delta) => void {
  let open: Delta['data'] | undefined;
  let streamed = false;
  return (event) => {
    const delta = event.type === 'model.delta' ? event.data : undefined;
    if (open && (open.kind !== delta?.kind || open.attempt !== delta.attempt)) process.stdout.write('\n');
    open = delta;
    if (event.type === 'model.delta') {
      streamed ||= event.data.kind === 'text';
      process.stdout.write(event.data.kind === 'text' ? plain(event.data.text) : paint('dim', event.data.text));
      return;
    }
    const line = event.type === 'model.replied' && streamed ? undefined : renderEvent(event);
    if (event.type.startsWith('model.')) streamed = false;
    if (line) console.log(line);
  };
}

/** Prompts for what the run waits for, if anything. The prompt goes away when someone else answers first. */
async function attend(client: Client, id: string): Promise<void> {
  const { Dismissed, promptForAnswer, promptForDecision } = await import('./prompts.ts');
  const [run, { data: approvals }] = await Promise.all([
    client.call('runs.get', { id }),
    client.call('approvals.list', { runId: id }),
  ]);
  const [approval] = approvals;
  const over = new AbortController();
  const isOpen = async (): Promise<boolean> =>
    approval
      ? (await client.call('approvals.get', { id: approval.id })).status === 'open'
      : (await client.call('runs.get', { id })).question !== null;
  void (async () => {
    do await sleep(1000, undefined, { ref: false });
    while (!over.signal.aborted && (await isOpen().catch(() => true)));
    over.abort();
  })();
  try {
    if (approval) await promptForDecision(client, approval, over.signal);
    else if (run.question) await promptForAnswer(client, id, run.question, over.signal);
  } catch (error) {
    if (!(error instanceof Dismissed)) throw error;
    if (!over.signal.aborted) process.emit('SIGINT');
  } finally {
    over.abort();
  }
  if (approvals.length > 1) await attend(client, id);
}

/** Shows a run until it ends or pauses. With `quiet`, nothing is printed and nothing is asked. */
export async function watchRun(client: Client, id: string, { quiet }: { quiet: boolean }): Promise<void> {
  const print = createPrinter();
  const interactive = !quiet && process.stdin.isTTY && process.stdout.isTTY;
  process.once('SIGINT', () => {
    console.error(`\nThe run goes on without you: ${id}`);
    process.exit(130);
  });

  for await (const event of client.follow(id)) {
    if (!quiet) print(event);
    if (event.type === 'approval.requested' && !interactive)
      console.error(`Waiting for a decision on the approval ${event.data.id}.`);
    if (event.type !== 'run.status') continue;
    const { status, reason } = event.data;
    if (status === 'paused' && (await client.call('runs.get', { id })).status === 'paused') return;
    if (status === 'waiting' && interactive) await attend(client, id);
    else if (reason === 'answer') console.error(`Waiting for a message to the run ${id}.`);
  }
}
