import { isAbsolute, resolve } from 'node:path';
import { z } from 'zod';
import { createFetch } from '../../core/network/dispatcher.ts';
import { proxyVariables } from '../../core/network/proxies.ts';
import { Problem } from '../../core/run/problem.ts';

/** YAML reads `8080` and `true` as a number and a boolean, where people mean text. */
const Text = z.union([z.string(), z.number(), z.bigint(), z.boolean()], 'must be text').transform(String);
const Seconds = z.number().positive().max(86_400);

const McpServer = z
  .strictObject({
    description: z.string().trim().max(500).optional(),
    // Accepted so that other programs' configs can be pasted. `command` or `url` decides the transport.
    type: z.enum(['stdio', 'http', 'streamable-http']).optional(),
    command: z.string().trim().min(1).optional(),
    args: z.array(Text).optional(),
    env: z.record(z.string(), Text).optional(),
    cwd: z.string().optional(),
    url: z
      .string()
      .trim()
      .regex(/^(https?:\/\/|\$\{)/i, 'must start with http:// or https://')
      .optional(),
    headers: z.record(z.string(), Text).optional(),
    startSeconds: Seconds.default(20),
    timeoutSeconds: Seconds.default(60),
  })
  .refine(({ command, url }) => !command !== !url, 'give either `command` or `url`')
  .refine(({ url, args, env, cwd }) => !url || !(args ?? env ?? cwd), '`args`, `env` and `cwd` go with `command`')
  .refine(({ command, headers }) => !command || !headers, '`headers` go with `url`');
export type McpServer = z.output<typeof McpServer>;

export const McpServers = z
  .record(z.string(), McpServer)
  .superRefine((servers, context) => {
    for (const name of Object.keys(servers).filter((each) => !/^[\p{L}\p{N}_. -]{1,64}$/u.test(each))) {
      const message = 'name a server with letters, digits, spaces, "_", "." and "-", 64 at most';
      context.addIssue({ code: 'custom', path: [name], message });
    }
  })
  .default({});
export type McpServers = z.output<typeof McpServers>;

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export type Address = Program | { url: string; headers: Record<string, string>; fetch: typeof fetch };

/** The values for `${NAME}` references in dogged.yaml. Relative paths start at the home. */
export interface Surroundings {
  home: string;
  workspace: string;
  env: NodeJS.ProcessEnv;
  /** The value to use for an unset variable. Without it, an unset variable is an error. */
  unset?: string;
}

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Fills in `${NAME}` and `${NAME:-fallback}`. */
export function expand(text: string, { home, workspace, env, unset }: Surroundings): string {
  const variables: NodeJS.ProcessEnv = { ...env, DOGGED_HOME: home, DOGGED_WORKSPACE: workspace };
  return text.replace(REFERENCE, (_, name: string, fallback: string | undefined) => {
    const value = variables[name]?.trim() || (fallback ?? unset);
    if (value === undefined) throw new Problem('missing_variable', `The environment variable ${name} is not set.`);
    return value;
  });
}

/** Where a server is. Throws a `Problem` where a variable that it needs is not set. */
export function addressOf(server: McpServer, surroundings: Surroundings): Address {
  const fill = (text: string): string => expand(text, surroundings);
  const fillEach = (values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
  const { url, headers, command = '', args = [], env, cwd = '.' } = server;
  if (url) return { url: fill(url), headers: fillEach(headers), fetch: createFetch(surroundings.env) };
  return {
    command: fill(command),
    args: args.map(fill),
    env: { PATH: surroundings.env.PATH ?? '', ...proxyVariables(surroundings.env), ...fillEach(env) },
    cwd: resolve(surroundings.home, fill(cwd)),
  };
}

const SECRET_NAME = /auth|token|key|secret|passw|credential|cookie/i;

/** The values of the variables that servers refer to, and whatever is written out under a name such as API_KEY. */
export function secretsOf(servers: McpServers, env: NodeJS.ProcessEnv): string[] {
  const referenced = [...JSON.stringify(servers).matchAll(REFERENCE)]
    .map(([, name = '']) => ({ name, value: env[name]?.trim() ?? '' }))
    // Redacting a folder such as ${HOME} would garble every path that a server returns.
    .filter(({ name, value }) => SECRET_NAME.test(name) || !isAbsolute(value))
    .map(({ value }) => value);
  const written = Object.values(servers)
    .flatMap(({ env: given, headers, url = '' }) => {
      const { password = '', searchParams = [] } = URL.canParse(url) ? new URL(url) : {};
      return [...Object.entries({ ...given, ...headers, password }), ...searchParams];
    })
    .filter(([name, value]) => SECRET_NAME.test(name) && !value.includes('${'))
    .map(([, value]) => value);
  return [...referenced, ...written].map((secret) => secret.replace(/^(Bearer|Basic) +/i, ''));
}
