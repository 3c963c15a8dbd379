import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/index.ts';
import { textOf } from '../core/run/conversation.ts';
import type { Delta, RunEvent } from '../core/run/events.ts';
import type { Status } from '../core/run/run.ts';
import { createAttendant } from './attend.ts';
import { renderEvent } from './render.ts';
import { paint, plain } from './terminal.ts';

/** A status that stands this long is the present one, and not one of a history that is being replayed. */
const SETTLED_MS = 100;
const POLL_MS = 1000;

const withoutSpace = (text: string): string => text.replace(/\s/g, '');

/** Prints the model's text as it comes, and each event after it. A reply is printed again only if some was missed. */
export function createPrinter(): (event: RunEvent | Delta) => void {
  let open: Delta['data'] | undefined;
  let streamed = '';
  return (event) => {
    const delta = event.type === 'model.delta' ? event.data : undefined;
    if (open && (open.kind !== delta?.kind || open.attempt !== delta.attempt)) process.stdout.write('\n');
    open = delta;
    if (event.type === 'model.delta') {
      const { kind, text } = event.data;
      if (kind === 'text') streamed += text;
      process.stdout.write(kind === 'text' ? plain(text) : paint('dim', text));
      return;
    }
    const isShown =
      event.type === 'model.replied' && withoutSpace(streamed).endsWith(withoutSpace(textOf(event.data.content)));
    const line = isShown ? undefined : renderEvent(event);
    if (event.type.startsWith('model.')) streamed = '';
    if (line) console.log(line);
  };
}

/** A run's events. It asks for the run first, since the stream would wait for a server that was never there. */
export async function openStream(
  client: Client,
  id: string,
  options: Parameters<Client['follow']>[1],
): Promise<AsyncGenerator<RunEvent | Delta>> {
  await client.call('runs.get', { id });
  return client.follow(id, options);
}

/** Shows a run until it ends or pauses. With `quiet`, nothing goes to standard output and nothing is asked. */
export async function watchRun(client: Client, id: string, { quiet }: { quiet: boolean }): Promise<void> {
  const print = createPrinter();
  const attend = createAttendant(client, id, { interactive: !quiet && process.stdin.isTTY && process.stdout.isTTY });
  process.once('SIGINT', () => {
    console.error(`\nThe run goes on without you: dogged watch ${id}, or dogged cancel ${id}`);
    process.exit(130);
  });

  const leaving = new AbortController();
  const events = await openStream(client, id, { signal: leaving.signal });
  let status: Status | undefined;
  let lastShown: string | undefined;
  let next = events.next();
  for (let patience = SETTLED_MS; ; ) {
    // The events do not hold all that a sub-agent needs, so a run that stands still is looked into.
    const isStill = status === 'waiting' || status === 'paused';
    const step = await (isStill ? Promise.race([next, sleep(patience, undefined, { ref: false })]) : next);
    patience = step ? SETTLED_MS : POLL_MS;
    if (step?.done) return;
    if (step) {
      const event = step.value;
      if (!quiet) print(event);
      if (event.type === 'run.status') status = event.data.status;
      else lastShown = !quiet && event.type === 'approval.requested' ? event.data.id : undefined;
      next = events.next();
    } else if (status === 'waiting') {
      await attend(lastShown);
      lastShown = undefined;
    } else if ((await client.call('runs.get', { id })).status === 'paused') return leaving.abort();
  }
}
