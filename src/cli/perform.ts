import { isUtf8 } from 'node:buffer';
import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createParser } from 'eventsource-parser';
import type { Client, OutputOf } from '../client/index.ts';
import { messageOf, Problem } from '../domain/problem.ts';
import type { Input } from './fields.ts';
import type { Described } from './manifest.ts';
import { connect } from './options.ts';
import { present } from './present.ts';
import { asJson, plain } from './terminal.ts';
import { createPrinter } from './watch.ts';

interface Options {
  home: string;
  json?: boolean;
  all?: boolean;
  output?: string;
}

interface Page {
  data: unknown[];
  next: string | null;
}

async function fetchPages(client: Client, operation: Described, input: Input, { all, json }: Options): Promise<Page> {
  const field = operation.input.properties?.cursor ? 'cursor' : 'after';
  const fetchPage = (more: Input = {}) => client.call(operation.name, { ...input, ...more } as never) as Promise<Page>;
  let page = await fetchPage();
  const pages = [page];
  while (all && page.next) {
    page = await fetchPage({ [field]: page.next });
    pages.push(page);
  }
  if (page.next && !json)
    process.once('beforeExit', () => console.error(plain(`More: --${field} ${page.next}, or --all.`)));
  return { ...page, data: pages.flatMap(({ data }) => data) };
}

/** A download that breaks off leaves no half of a file, and replaces nothing. */
async function save(body: AsyncIterable<Uint8Array>, path: string): Promise<void> {
  const partial = `${path}.${process.pid}.part`;
  try {
    await pipeline(body, createWriteStream(partial));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true });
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

async function stream(client: Client, { name }: Described, input: Input, { json }: Options): Promise<void> {
  const printJson = (event: unknown): void => console.log(asJson(event, 0));
  if (name === 'runs.stream') {
    const print = json ? printJson : createPrinter();
    for await (const event of client.follow(String(input.id), { after: input.after as number })) print(event);
    return;
  }
  const parser = createParser({ onEvent: ({ data }) => printJson(JSON.parse(data)) });
  const { body } = await client.request(name, input as never);
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
}

/** Runs an operation on the server and shows its answer. */
export async function perform(operation: Described, input: Input, given: object): Promise<void> {
  const options = given as Options;
  const { name, answer } = operation;
  const client = connect(options);
  if (answer === 'stream') return stream(client, operation, input, options);
  if (answer === 'download') return download(await client.request(name, input as never), options);

  const output =
    answer === 'page' ? await fetchPages(client, operation, input, options) : await client.call(name, input as never);
  if (options.json) console.log(asJson(output));
  else await present(name, output);
  // The one operation that succeeds in order to report a failure.
  if (name === 'webhooks.test' && (output as OutputOf<'webhooks.test'>).error) process.exitCode = 1;
}
