// The benchmarks' model, in a process of its own. It answers at once and times its caller.
// A goal is "bench NAME TURNS KIND LATENCY CALLS SIZE". Each turn makes so many calls of that kind, and the last completes.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { framesOf } from '../dist/features/demo/wire.js';

const CALLS = {
  read: (turn) => ({ name: 'read_file', input: { path: `data/${turn % 1000}.txt` } }),
  write: (turn, run) => ({ name: 'write_file', input: { path: `out/${run}/${turn}.txt`, content: `${run} ${turn}` } }),
  shell: (turn) => ({ name: 'shell', input: { command: `echo ${turn} > shell.txt` } }),
  makeFiles: (turn, run, files) => ({
    name: 'shell',
    input: { command: `mkdir ${run} && cd ${run} && seq ${files} | split -l 1 -a 5 && echo ${turn}` },
  }),
  removeFiles: () => ({ name: 'shell', input: { command: 'rm -r r[0-9]*' } }),
  searchAll: (turn) => ({ name: 'search_files', input: { pattern: `^File \\d*${turn}$|^${turn}` } }),
  own: (turn, _, bytes) => ({ name: 'call_tool', input: { name: 'make_text', input: { bytes: bytes + turn } } }),
  delegate: (turn, run) => ({
    name: 'call_tool',
    input: { name: 'delegate', input: { goal: `bench ${run}-${turn} 0 read 0 1 0` } },
  }),
  search: (turn) => ({ name: 'search_files', input: { pattern: `absent ${turn}` } }),
  readBig: (turn) => ({ name: 'read_file', input: { path: 'big.log', offset: turn * 30_000, limit: 10 } }),
  editBig: (turn) => ({
    name: 'edit_file',
    input: { path: 'big.log', old: `mark ${turn}.`, new: `mark ${turn + 1}.` },
  }),
  find: (turn) => ({ name: 'find_tools', input: { query: `look up an invoice in region ${turn}` } }),
  mcp: (turn) => ({ name: 'call_tool', input: { name: 'everything/echo', input: { message: `${turn}` } } }),
};
const COMPLETE = { name: 'complete', input: { outcome: 'achieved', summary: 'Done.' } };
const runs = new Map();
const now = () => performance.timeOrigin + performance.now();

/** The last call's id names the run and the turn, so a long request is never parsed. */
function locate(body) {
  const at = body.lastIndexOf('"tool_use_id":"');
  if (at !== -1) {
    const [, name, turn] = /"call_(.+?)_(\d+)_/.exec(body.toString('latin1', at, at + 200));
    return [runs.get(name), Number(turn) + 1];
  }
  const goal = /"text":"bench (\S+) (\d+) (\w+) (\d+) (\d+) (\d+)"/.exec(body.toString());
  if (!goal) return [];
  const [, name, turns, kind, latency, calls, size] = goal;
  const script = { name, turns: +turns, kind, latency: +latency, calls: +calls, size: +size };
  if (!runs.has(name)) runs.set(name, { ...script, gaps: [], requestedAt: [], bytes: 0, cachedBytes: 0 });
  return [runs.get(name), 1];
}

function callsOf({ name, turns, kind, calls, size }, turn) {
  if (turn > turns) return [COMPLETE];
  return Array.from({ length: calls }, (_, at) => CALLS[kind]((turn - 1) * calls + at + 1, name, size));
}

/** What a prompt cache could serve: the part of a request that begins as the one before it did. */
function sharedPrefix(a, b) {
  let [low, high] = [0, Math.min(a.length, b.length)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (a.compare(b, low, middle, low, middle) === 0) low = middle;
    else high = middle - 1;
  }
  return low;
}

let asideBytes = 0;
const server = createServer(async (request, response) => {
  const arrived = now();
  if (request.method !== 'POST') return response.writeHead(404).end();
  const body = await buffer(request).catch(() => Buffer.alloc(0));
  const [run, turn] = locate(body);
  let content = [{ type: 'text', text: 'Files were read.' }];
  if (run) {
    if (run.repliedAt) run.gaps.push(arrived - run.repliedAt);
    run.requestedAt.push(arrived);
    run.bytes += body.length;
    run.cachedBytes += run.last ? sharedPrefix(run.last, body) : 0;
    run.last = body;
    response.on('close', () => (run.closedAt = now()));
    if (run.latency) await sleep(run.latency);
    content = [
      { type: 'text', text: `Turn ${turn}.` },
      ...callsOf(run, turn).map((call, at) => ({ type: 'tool_use', id: `call_${run.name}_${turn}_${at}`, ...call })),
    ];
  } else asideBytes += body.length;
  const usage = { input_tokens: body.length >> 2, output_tokens: 30 };
  const frames = framesOf({ model: 'bench', content, stop_reason: run ? 'tool_use' : 'end_turn', usage });
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''));
  if (run) run.repliedAt = now();
});

server.keepAliveTimeout = 60_000;
server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }, () => process.send(server.address().port));
process.on('message', () => process.send({ asideBytes, runs: [...runs.values()].map(({ last: _, ...run }) => run) }));
process.on('disconnect', () => process.exit());
