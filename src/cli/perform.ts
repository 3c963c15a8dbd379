import { isUtf8 } from 'node:buffer';
import { createWriteStream } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { Client, InputOf, OutputOf, RequestOptions } from '../client/index.ts';
import { messageOf, Problem } from '../core/run/problem.ts';
import { replaceAtomically } from '../core/workspace/atomic.ts';
import { ifMissing } from '../core/workspace/paths.ts';
import type { Input } from './fields.ts';
import type { Described } from './manifest.ts';
import { connect } from './options.ts';
import { present } from './present.ts';
import { sendRepeatably } from './repeatable.ts';
import { asJson, plain } from './terminal.ts';
import { createPrinter, openStream } from './watch.ts';

interface Options {
  home: string;
  json?: boolean;
  all?: boolean;
  output?: string;
  idempotencyKey?: string;
}

interface Page {
  data: unknown[];
  next: string | null;
}

async function showPages(client: Client, operation: Described, input: Input, { all, json }: Options): Promise<void> {
  const field = operation.input.properties?.cursor ? 'cursor' : 'after';
  const fetchPage = (more: Input = {}) => client.call(operation.name, { ...input, ...more } as never) as Promise<Page>;
  let page = await fetchPage();
  const pages = [page];
  while (all && page.next) {
    page = await fetchPage({ [field]: page.next });
    pages.push(page);
  }
  const whole = { ...page, data: pages.flatMap(({ data }) => data) };
  if (json) return console.log(asJson(whole));
  await present(operation.name, whole);
  if (page.next) console.error(plain(`More: --${field} ${page.next}, or --all.`));
}

/** A download that breaks off leaves no half of a file. A device, a pipe or a link is written to, and never replaced. */
async function save(body: AsyncIterable<Uint8Array>, path: string): Promise<void> {
  const write = (target: string): Promise<void> => pipeline(body, createWriteStream(target));
  try {
    const existing = await lstat(path).catch(ifMissing);
    await (existing && !existing.isFile() ? write(path) : replaceAtomically(path, write));
  } catch (error) {
    throw new Problem('not_saved', `${path} was not saved: ${messageOf(error)}`);
  }
}

async function download(response: Response, { output, json }: Options): Promise<void> {
  const body = response.body as AsyncIterable<Uint8Array>;
  if (output && output !== '-') {
    await save(body, output);
    if (json) console.log(asJson({ saved: output }));
    return;
  }
  if (json) {
    const bytes = Buffer.from(await response.arrayBuffer());
    const encoding = isUtf8(bytes) ? 'utf8' : 'base64';
    return console.log(asJson({ content: bytes.toString(encoding), encoding }));
  }
  if (process.stdout.isTTY) return void process.stdout.write(plain(await response.text()));
  await pipeline(body, process.stdout, { end: false });
}

async function stream(client: Client, { id, after }: InputOf<'runs.stream'>, { json }: Options): Promise<void> {
  const print = json ? (event: unknown) => console.log(asJson(event, 0)) : createPrinter();
  for await (const event of await openStream(client, id, { after })) print(event);
}

/** Runs an operation on the server and shows its answer. */
export async function perform(operation: Described, input: Input, given: object): Promise<void> {
  const options = given as Options;
  const { name, answer } = operation;
  const client = connect(options);
  if (answer === 'stream') return stream(client, input as InputOf<'runs.stream'>, options);
  if (answer === 'download') return download(await client.request(name, input as never), options);
  if (answer === 'page') return showPages(client, operation, input, options);

  const call = (keyed?: RequestOptions): Promise<unknown> => client.call(name, input as never, keyed);
  const output = await (operation.route.startsWith('GET ') ? call() : sendRepeatably(options, call));
  if (options.json) console.log(asJson(output));
  else await present(name, output);
  // The one operation that succeeds in order to report a failure.
  if (name === 'webhooks.test' && (output as OutputOf<'webhooks.test'>).error) process.exitCode = 1;
}
