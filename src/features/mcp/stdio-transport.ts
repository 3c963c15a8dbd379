import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { deserializeMessage, type JSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import { markText, stringifyJson, unmarkText } from '../../core/run/json.ts';
import { LARGEST_MESSAGE, tooLarge } from './messages.ts';
import type { Program } from './settings.ts';

const GRACE_MS = 2000;

/** Besides its result or its error, a response has only `jsonrpc` and `id`, so the id is near one of its ends. */
const END_LENGTH = 200;
const ID_AT_START = /^\{(?:"jsonrpc":"2.0",)?"id":(\d+),(?:"jsonrpc":"2.0",)?"(?:result|error)"/;
const ID_AT_END = /"id":(\d+)(?:,"jsonrpc":"2.0")?\}$/;

/** Splits text into messages and marks their long integers. An oversized message fails only its own request. */
function messageReader(deliver: (message: JSONRPCMessage) => void): (text: string) => void {
  let line = '';
  let size = 0;

  function messageOfLine(): JSONRPCMessage | undefined {
    if (size <= LARGEST_MESSAGE) {
      try {
        return deserializeMessage(markText(line));
      } catch {
        // Programs print banners and logs here too.
        return undefined;
      }
    }
    const ends = line.replace(/\s/g, '');
    const id = (ID_AT_START.exec(ends) ?? ID_AT_END.exec(ends))?.[1];
    return id === undefined ? undefined : tooLarge(Number(id));
  }

  return (text) => {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) {
        const message = messageOfLine();
        [line, size] = ['', 0];
        if (message) deliver(message);
      }
      line += piece;
      size += Buffer.byteLength(piece);
      if (size > LARGEST_MESSAGE) line = line.slice(0, END_LENGTH) + line.slice(-END_LENGTH);
    }
  };
}

/** A stdio transport. The SDK's own rounds long integers, and its parser cannot be replaced. */
export function stdioTransport({ command, args, env, cwd }: Program, onComplaint: (text: string) => void): Transport {
  let child: ChildProcessWithoutNullStreams | undefined;
  let closed: Promise<boolean> | undefined;

  const transport: Transport = {
    async start() {
      const program = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env } });
      child = program;
      closed = new Promise((resolve) => program.once('close', () => resolve(true)));
      void closed.then(() => transport.onclose?.());
      for (const source of [program, program.stdin]) source.on('error', (error: Error) => transport.onerror?.(error));
      const read = messageReader((message) => transport.onmessage?.(message));
      program.stdout.setEncoding('utf8').on('data', read);
      program.stderr.setEncoding('utf8').on('data', onComplaint);
      await once(program, 'spawn');
    },

    async send(message) {
      if (!child?.stdin.writable) throw new Error('The program has ended.');
      child.stdin.write(`${unmarkText(stringifyJson(message))}\n`);
    },

    async close() {
      child?.stdin.end();
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        if (!child || (await Promise.race([closed, sleep(GRACE_MS, false, { ref: false })]))) return;
        child.kill(signal);
      }
    },
  };
  return transport;
}
