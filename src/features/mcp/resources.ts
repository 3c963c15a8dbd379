import type { Client } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { count } from '../../core/run/text.ts';
import { builtIn, type Tool } from '../../core/tools/tool.ts';
import { outputOfResource } from './content.ts';

type Send = <Result>(request: (client: Client) => Promise<Result>) => Promise<Result>;

/** The two tools through which a run reads a server's resources. */
export function resourceTools(server: string, send: Send, timeout: number): Tool[] {
  const listed = async (signal: AbortSignal) =>
    (await send((client) => client.listResources(undefined, { signal, timeout }))).resources;

  return [
    builtIn({
      name: `${server}/resources.list`,
      description: `List the resources (documents and data) that ${server} offers, and its URI templates.`,
      input: z.strictObject({}),
      effect: 'read',
      async run(_, { signal }) {
        const resources = await listed(signal);
        // Many servers with resources do not know this method.
        const templates = await send((client) => client.listResourceTemplates(undefined, { signal, timeout })).then(
          ({ resourceTemplates }) => resourceTemplates,
          () => [],
        );
        const lines = [...resources, ...templates].map((entry) =>
          JSON.stringify(entry, ['uri', 'uriTemplate', 'name', 'description', 'mimeType']),
        );
        const summary = `${count(resources.length, 'resource')} and ${count(templates.length, 'template')}.`;
        return { summary, data: lines.join('\n') };
      },
    }),
    builtIn({
      name: `${server}/resources.read`,
      description: `Read a resource of ${server} by its URI. One that the server does not list needs approval.`,
      input: z.strictObject({ uri: z.string().min(1).max(10_000) }),
      effect: 'read',
      // A URI that the model made up can leak data, as a URL can, so only listed URIs count as reads.
      effectOf: async ({ uri }, { signal }) =>
        (await listed(signal)).some((each) => each.uri === uri) ? 'read' : 'external',
      run: async ({ uri }, { signal }) =>
        outputOfResource(uri, await send((client) => client.readResource({ uri }, { signal, timeout }))),
    }),
  ];
}
