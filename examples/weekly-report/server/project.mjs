// An MCP server over stdio, with no dependencies, so that it runs wherever this folder is copied.
// Usage: node project.mjs OUTBOX. A report that is "sent" becomes one line of the file OUTBOX.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const data = JSON.parse(readFileSync(new URL('data.json', import.meta.url), 'utf8'));
const outbox = process.argv[2] ?? 'sent-reports.jsonl';

const object = (properties = {}, required = []) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});
const since = { type: 'string', format: 'date', description: 'Only those on or after this day.' };

const tools = {
  list_tasks: {
    description: "List the project's tasks, with their status, owner and milestone.",
    inputSchema: object({ since }),
    run: ({ since = '' }) => data.tasks.filter(({ updated }) => updated >= since),
  },
  list_commits: {
    description: "List the commits to the project's code.",
    inputSchema: object({ since }),
    run: ({ since = '' }) => data.commits.filter(({ date }) => date >= since),
  },
  get_milestones: {
    description: "Get the project's milestones, with their due dates.",
    inputSchema: object(),
    run: () => data.milestones,
  },
  list_risks: {
    description: "List the project's open risks, and the decisions that they need.",
    inputSchema: object(),
    run: () => data.risks,
  },
  send_report: {
    description: 'Send a report by email.',
    inputSchema: object(
      { to: { type: 'string', format: 'email' }, subject: { type: 'string' }, body: { type: 'string' } },
      ['to', 'subject', 'body'],
    ),
    run(report) {
      appendFileSync(outbox, `${JSON.stringify(report)}\n`);
      return { sentTo: report.to };
    },
  },
};

const methods = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: {} },
    serverInfo: { name: 'project', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({
    tools: Object.entries(tools).map(([name, { description, inputSchema }]) => ({ name, description, inputSchema })),
  }),
  'tools/call'({ name, arguments: input = {} }) {
    if (!tools[name]) return { content: [{ type: 'text', text: `There is no tool ${name}.` }], isError: true };
    return { content: [{ type: 'text', text: JSON.stringify(tools[name].run(input)) }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = methods[method]
    ? { result: methods[method](params) }
    : { error: { code: -32601, message: 'Method not found' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
