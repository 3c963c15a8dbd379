import { once } from 'node:events';
import { access, constants } from 'node:fs/promises';
import { connect } from 'node:net';
import { join, resolve } from 'node:path';
import { pino } from 'pino';
import type { Client } from '../client/index.ts';
import { openProvider } from '../core/model/providers/index.ts';
import { destinationOf } from '../core/network/addresses.ts';
import { PROXY_VARIABLES, proxyIn } from '../core/network/proxies.ts';
import { causeOf } from '../core/network/request.ts';
import { codeOf, messageOf } from '../core/run/problem.ts';
import { count, type Redactor, redactor } from '../core/run/text.ts';
import type { Settings } from '../core/settings.ts';
import type { ServerStatus } from '../core/tools/catalog.ts';
import { listAgentFiles, parseAgent } from '../core/workspace/agents.ts';
import { isWithin, locate, resolveLinks } from '../core/workspace/paths.ts';
import { withSafePath } from '../core/workspace/programs.ts';
import { mcpServersOf, mcpSource } from '../features/mcp/index.ts';
import { sandboxBackend } from '../features/shell/index.ts';
import type { Folders } from './defaults.ts';
import { assertPortFree } from './ports.ts';
import { readSettings, secretsOf } from './settings.ts';
import { BUILD_NEEDS, sqliteFault } from './sqlite-addon.ts';
import { installedTemporal } from './temporal/binary.ts';
import { connectTemporal, locateTemporal } from './temporal/connect.ts';
import { LOOPBACK } from './temporal/embedded.ts';

const PROXY_PATIENCE_MS = 5000;

export interface Diagnosis {
  check: string;
  /** With a warning, Dogged works, though less well than it could. */
  status: 'ok' | 'warning' | 'fault';
  detail: string;
  mend?: string;
}

export interface Installation extends Folders {
  temporalPort: number;
  env: NodeJS.ProcessEnv;
  running: boolean;
  /** The running server, if it accepts our token. Its view of agents and MCP servers overrides the local checks. */
  server: Client | undefined;
}

const ok = (check: string, detail: string): Diagnosis => ({ check, status: 'ok', detail });
const fault = (check: string, detail: string, mend: string): Diagnosis => ({ check, status: 'fault', detail, mend });
const warning: typeof fault = (check, detail, mend) => ({ check, status: 'warning', detail, mend });
const silent = pino({ enabled: false });

async function checkFolders({ home, workspace }: Installation): Promise<Diagnosis> {
  if (isWithin(workspace, home))
    return fault('folders', 'The home is inside the workspace.', 'Choose another --home or --workspace.');
  for (const folder of [home, workspace]) {
    const cause = await access(`${folder}/.`, constants.W_OK).catch(codeOf);
    if (cause && cause !== 'ENOENT')
      return fault('folders', `${folder} cannot be written (${cause}).`, 'Mend its permissions, or choose another.');
  }
  return ok('folders', `The home is ${home}, and the workspace ${workspace}.`);
}

async function checkSqlite(): Promise<Diagnosis> {
  const cause = await sqliteFault();
  if (!cause) return ok('sqlite', `Its addon loads in Node ${process.version}.`);
  return fault('sqlite', cause, `Run \`dogged serve\`, which installs it. ${BUILD_NEEDS}`);
}

async function checkProxy(name: string, proxy: URL, { env }: Installation): Promise<Diagnosis> {
  const socket = connect({ ...destinationOf(proxy), signal: AbortSignal.timeout(PROXY_PATIENCE_MS) });
  const cause = await once(socket, 'connect').then(() => undefined, causeOf);
  socket.destroy();
  if (cause) return fault(name, `${proxy.origin} does not answer: ${cause}.`, `Correct ${name}, or unset it.`);
  const direct = ['loopback', env.no_proxy || env.NO_PROXY].filter(Boolean).join(' and ');
  return ok(name, `${proxy.origin} takes connections. It is not used for ${direct}.`);
}

async function checkProxies(installation: Installation): Promise<Diagnosis[]> {
  const { env } = installation;
  const checks = PROXY_VARIABLES.flatMap((name) => {
    const proxy = proxyIn(env, name);
    return proxy ? checkProxy(name, proxy, installation) : [];
  });
  if (checks.length > 0 || !(env.all_proxy || env.ALL_PROXY)) return Promise.all(checks);
  return [
    warning('proxy', 'all_proxy names a SOCKS proxy, so connections are direct.', 'Set https_proxy and http_proxy.'),
  ];
}

/** The check is free, and uses the same credentials and proxy as a run's calls. */
async function checkKey(
  { env, running }: Installation,
  settings: Settings | undefined,
  redact: Redactor,
): Promise<Diagnosis> {
  const provider = await openProvider(env, redact);
  if (provider.unreachable) {
    const mend = 'Give credentials where `dogged serve` starts. Until then only the demo agent can run.';
    return (running ? warning : fault)('key', `In this shell, ${provider.unreachable.why}.`, mend);
  }
  const trouble = await provider.diagnose(Object.values(settings?.models ?? {}));
  return trouble ? { check: 'key', ...trouble } : ok('key', 'The model API accepts it.');
}

async function checkTemporal({ home, env, temporalPort: port, running }: Installation): Promise<Diagnosis> {
  const place = await locateTemporal(env, { mayEmbed: !running });
  if (place.kind === 'embedded') {
    for (const each of [port, port + 1000]) await assertPortFree(LOOPBACK, each, '');
    const binary = installedTemporal(env);
    if (binary) return ok('temporal', `\`dogged serve\` will embed ${binary}.`);
    const mend = '`dogged serve` downloads it once. With no network, put `temporal` on PATH or set TEMPORAL_ADDRESS.';
    return warning('temporal', 'The Temporal CLI is not installed.', mend);
  }
  const temporal = await connectTemporal(place, '', { home, port, env, log: silent, say() {} });
  await temporal.close();
  return ok('temporal', `It answers at ${temporal.connectionOptions.address}, namespace ${temporal.namespace}.`);
}

async function checkSandbox({ env }: Installation): Promise<Diagnosis> {
  const sandbox = await sandboxBackend.open(env);
  if (!('missing' in sandbox)) return ok('sandbox', `${sandbox.program} works.`);
  return warning('sandbox', `Each shell command will ask first: ${sandbox.missing}.`, await sandboxBackend.mend(env));
}

async function agentErrors({ workspace: root, server }: Installation): Promise<(string | null)[]> {
  if (server) return (await server.call('agents.list', { limit: 500 })).data.map(({ error }) => error);
  const files = await listAgentFiles({ locate: (path) => locate(root, path) });
  const errorOf = async ({ name, read }: (typeof files)[number]): Promise<null> => {
    parseAgent(name, await read());
    return null;
  };
  return Promise.all(files.map((file) => errorOf(file).catch(messageOf)));
}

async function checkAgents(installation: Installation): Promise<Diagnosis[]> {
  const errors = await agentErrors(installation);
  const faults = errors.flatMap((error) =>
    error ? fault('agents', error, 'Edit the file. No restart is needed.') : [],
  );
  const caveat = installation.server ? '' : ' The names of their tools are checked once the server runs.';
  return faults.length > 0 ? faults : [ok('agents', `${count(errors.length, 'agent')} can be read.${caveat}`)];
}

async function mcpStatuses(installation: Installation, settings: Settings | undefined): Promise<ServerStatus[]> {
  if (installation.server) return (await installation.server.call('tools.servers', { limit: 500 })).data;
  const statuses = Object.entries(settings ? mcpServersOf({ settings }) : {}).map(async ([name, server]) => {
    const source = mcpSource(name, server, installation, silent);
    await source.refresh?.(`${name}/`).catch(() => {});
    const status = source.status?.();
    await source.close();
    return status ?? [];
  });
  return (await Promise.all(statuses)).flat();
}

async function checkMcp(installation: Installation, settings: Settings | undefined): Promise<Diagnosis[]> {
  return (await mcpStatuses(installation, settings)).map(({ name, state, error, tools }) => {
    if (state === 'ready') return ok(`mcp ${name}`, `It has ${count(tools, 'tool')}.`);
    const mend = `Check mcpServers.${name} in dogged.yaml, and try its command or address by hand.`;
    return fault(`mcp ${name}`, error ?? 'It has not started yet.', mend);
  });
}

/** A check that throws becomes a finding, and does not stop the other checks. */
async function attempt(check: string, mend: string, checking: Promise<Diagnosis | Diagnosis[]>): Promise<Diagnosis[]> {
  try {
    return [await checking].flat();
  } catch (error) {
    return [fault(check, messageOf(error).trim(), mend)];
  }
}

/** Looks at all that a server depends on. It creates no folder, installs nothing and spends nothing. */
export async function examine(given: Installation): Promise<Diagnosis[]> {
  const real = (folder: string): Promise<string> => resolveLinks('/', resolve(folder));
  const [home, workspace] = [await real(given.home), await real(given.workspace)];
  const env = await withSafePath(given.env, workspace);
  const installation = { ...given, home, workspace, env };
  const reading = readSettings(home);
  const settings = await reading.catch(() => undefined);
  const config = reading.then(() => ok('config', `${join(home, 'dogged.yaml')} is valid, or absent.`));
  const redact = redactor([...secretsOf(env, settings), env.TEMPORAL_API_KEY]);

  const findings = await Promise.all([
    attempt('folders', 'Choose another --home or --workspace.', checkFolders(installation)),
    attempt('config', 'Edit the file, then restart the server.', config),
    attempt('sqlite', 'Install Dogged again.', checkSqlite()),
    attempt('proxy', 'Write it as http://host:port, or unset it.', checkProxies(installation)),
    attempt('key', 'Check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.', checkKey(installation, settings, redact)),
    attempt(
      'temporal',
      'Check TEMPORAL_ADDRESS, or give the --temporal-port that `dogged serve` is to use.',
      checkTemporal(installation),
    ),
    attempt('sandbox', `Reinstall ${sandboxBackend.name}.`, checkSandbox(installation)),
    attempt('agents', 'Check the folder agents/ in the workspace.', checkAgents(installation)),
    attempt('mcp', 'Check mcpServers in dogged.yaml.', checkMcp(installation, settings)),
  ]);
  return findings.flat().map((finding) => ({ ...finding, detail: redact(finding.detail) }));
}
