import type { Tool as Definition } from '@modelcontextprotocol/client';
import type { Logger } from 'pino';
import { z } from 'zod';
import { stringifyJson } from '../../core/run/json.ts';
import { messageOf, Problem } from '../../core/run/problem.ts';
import type { ToolSource } from '../../core/tools/catalog.ts';
import { OutcomeUnknown, SessionExpired, TryAgain } from '../../core/tools/faults.ts';
import { lenientParser } from '../../core/tools/json-schema.ts';
import type { Tool } from '../../core/tools/tool.ts';
import { outputOfCall } from './content.ts';
import { createLink } from './link.ts';
import { resourceTools } from './resources.ts';
import type { Session } from './session.ts';
import { addressOf, type McpServer, type Surroundings } from './settings.ts';

const LONGEST_CALL_MS = 86_400_000;

const Schema = z.record(z.string(), z.unknown());

/** The fields that Dogged reads. Annotations are ignored, because a server's own claims may waive no approval. */
const Listed = z.object({
  name: z.string().min(1),
  title: z.string().optional().catch(undefined),
  description: z.string().optional().catch(undefined),
  inputSchema: Schema.catch({ type: 'object' }),
  outputSchema: Schema.optional().catch(undefined),
});
type Listed = z.infer<typeof Listed>;

export interface McpSource extends ToolSource {
  close(): Promise<void>;
}

/** The tools of one MCP server, as `SERVER/TOOL`. It begins to connect at once, and nothing waits for that. */
export function mcpSource(name: string, server: McpServer, surroundings: Surroundings, log: Logger): McpSource {
  const prefix = `${name}/`;
  const timeout = server.timeoutSeconds * 1000;
  let tools: ReadonlyMap<string, Tool> = new Map();
  let definitions = new Map<string, string>();
  let listing = '';

  const link = createLink({
    address: () => addressOf(server, surroundings),
    timeout: server.startSeconds * 1000,
    onTools: adopt,
    onDown: (error) => log.warn({ server: name, error }, 'An MCP server is down.'),
  });

  const unavailable = (error: unknown): string =>
    `The MCP server ${name} is down, so nothing was sent. ${messageOf(error)}`;

  /** A request refused for an expired session was never processed, so it is safe to send once more. */
  async function withSession<Result>(use: (session: Session) => Promise<Result>, again = true): Promise<Result> {
    const session = await link.ready().catch((error) => Promise.reject(new TryAgain(unavailable(error))));
    try {
      return await use(session);
    } catch (error) {
      if (error instanceof OutcomeUnknown || error instanceof TryAgain) link.invalidate();
      if (!(error instanceof SessionExpired)) throw error;
      link.drop(session);
      if (again) return withSession(use, false);
      throw error;
    }
  }

  function toolOf(listed: Listed): Tool {
    const { title, description = title ?? '', inputSchema, outputSchema } = listed;
    const fullName = prefix + listed.name;
    return {
      name: fullName,
      description,
      effect: 'external',
      inputSchema,
      details: { output: outputSchema, timeoutSeconds: server.timeoutSeconds },
      parse: lenientParser(inputSchema),
      async run(input, { signal, idempotencyKey }) {
        const patience = { timeout, onprogress() {}, resetTimeoutOnProgress: true, maxTotalTimeout: LONGEST_CALL_MS };
        const result = await withSession((session) => {
          // A server that has restarted since the call was reviewed may mean something else by the name.
          if (definitions.get(listed.name) !== stringifyJson(listed)) {
            const hint = 'Look at it again with find_tools, then call it anew.';
            throw new Problem('tool_changed', `${fullName} has just changed, so nothing was sent.`, { hint });
          }
          return session.callTool(listed as Definition, input, idempotencyKey, { ...patience, signal });
        });
        return outputOfCall(fullName, result);
      },
    };
  }

  function adopt(found: unknown[], session: Session): void {
    const hasResources = session.hasResources();
    const latest = stringifyJson([found, hasResources]);
    if (latest === listing) return;
    listing = latest;
    const listed = found.flatMap((entry) => Listed.safeParse(entry).data ?? []);
    if (listed.length < found.length) log.warn({ server: name }, 'An MCP server lists a tool that has no name.');
    const readers = hasResources
      ? resourceTools(name, (request) => withSession(({ send }) => send(request)), timeout)
      : [];
    definitions = new Map(listed.map((each) => [each.name, stringifyJson(each)]));
    tools = new Map([...readers, ...listed.map(toolOf)].map((tool) => [tool.name, tool]));
  }

  void link.tryReady();

  return {
    prefix,
    tools: () => tools,
    describe: () => server.description ?? 'An MCP server.',
    status: () => ({ name, transport: server.url ? 'http' : 'stdio', ...link.status(), tools: tools.size }),
    invalidate: link.invalidate,
    close: () => link.close(),

    async refresh(wanted) {
      if (wanted === undefined) return link.tryReady();
      if (!wanted.startsWith(prefix)) return;
      if (!tools.has(wanted)) link.invalidate();
      await link.ready().catch((error) => {
        const hint = 'Its tools come back when it does. Try later, do without them, or tell the user.';
        throw new Problem('server_down', unavailable(error), { status: 503, hint });
      });
    },
  };
}
