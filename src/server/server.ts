import { contentRule } from '../activities/discretion.ts';
import { createApi } from '../api/app.ts';
import { createSignInCode } from '../api/console.ts';
import { createModels } from '../core/model/models.ts';
import { openProvider } from '../core/model/providers/index.ts';
import { assertProxiesUsable } from '../core/network/proxies.ts';
import { listeningUrl } from '../core/network/public-url.ts';
import { redactor } from '../core/run/text.ts';
import { createEngine } from '../core/temporal/engine.ts';
import { withSafePath } from '../core/workspace/programs.ts';
import type { ToolDefinition } from '../features/own-tools/index.ts';
import { authenticator } from '../features/users/index.ts';
import { openDatabase, storeOn } from './database.ts';
import { DEFAULTS } from './defaults.ts';
import { serveHealth } from './health.ts';
import { assertEmbeddedIn, lockHome, ownerToken, prepareFolders } from './home.ts';
import { startJobs } from './jobs.ts';
import { createLog } from './log.ts';
import { assertPortFree } from './ports.ts';
import { startReactor } from './reactor.ts';
import { repeat } from './repeat.ts';
import { assertServed, joinFolders, markServed } from './same-folders.ts';
import { readSettings, secretsOf } from './settings.ts';
import { createShutdown, type Shutdown } from './shutdown.ts';
import { ensureSqlite } from './sqlite-addon.ts';
import { createWriteProbe, storeIdOf } from './store-info.ts';
import { connectTemporal } from './temporal/connect.ts';
import { reconciler } from './temporal/reconciler.ts';
import { startWorker } from './temporal/worker.ts';
import { topologyOf } from './topology.ts';
import { createActivities, createCore, setUpFeatures } from './wiring.ts';

export interface ServerOptions extends Partial<typeof DEFAULTS> {
  /** Serve HTTP. Default true. */
  api?: boolean;
  /** Work on runs. Default true. */
  worker?: boolean;
  /** Your own tools, from `defineTool`. */
  tools?: ToolDefinition[];
  /** Where a process with no API answers GET /healthz, on loopback. */
  healthPort?: number;
  /** Another home, whose dogged.yaml this server uses. That home's server keeps doing the workspace's upkeep. */
  guestOf?: string;
  /** Default `process.env`. */
  env?: NodeJS.ProcessEnv;
  /** Gets what the operator should be told at start-up and while stopping. By default it is logged. */
  say?: (message: string) => void;
}

export interface Server {
  /** Undefined where the API is off. */
  url: string | undefined;
  /** Opens the console as the owner, once and within an hour. It holds no token, so it may be printed. */
  signInUrl: string | undefined;
  token: string;
  home: string;
  workspace: string;
  temporalUiUrl: string | undefined;
  /** Why no model can be reached, where none can. */
  noModel: string | undefined;
  /** Rejects if the worker dies, or the process turns out to have the wrong folders. It should then be closed. */
  crashed: Promise<never>;
  close(): Promise<void>;
}

async function open(options: ServerOptions, onClose: Shutdown['add']): Promise<Omit<Server, 'close'>> {
  const { env: given = process.env, api = true, worker = true, tools: suppliedTools = [] } = options;
  const { port = DEFAULTS.port, host = DEFAULTS.host, temporalPort = DEFAULTS.temporalPort } = options;
  const { home, workspace } = await prepareFolders({
    home: options.home ?? DEFAULTS.home,
    workspace: options.workspace ?? DEFAULTS.workspace,
  });
  const env = await withSafePath(given, workspace);
  assertProxiesUsable(env);
  await ensureSqlite(env, options.say ?? console.error);
  const topology = await topologyOf(home, env, { api, worker });
  onClose(lockHome(home, topology));
  if (api) await assertPortFree(host, port, 'Stop what is using it, or choose another --port.');

  const settingsFolder = options.guestOf ?? home;
  const settings = await readSettings(settingsFolder);
  const token = await ownerToken(home, env.DOGGED_TOKEN?.trim() || undefined);
  const redact = redactor([token, ...topology.secrets, ...secretsOf(env, settings)]);
  const provider = await openProvider(env, redact);
  const log = createLog(redact, env.DOGGED_LOG);
  const say = options.say ?? ((message: string): void => log.info(message));

  const store = storeOn(await openDatabase(topology.database), redact);
  onClose(() => store.close());
  const membership = store.shared && !options.guestOf ? await joinFolders(store, { home, workspace }, log) : undefined;
  onClose(() => membership?.stop());
  if (api) await markServed(store);
  else if (topology.database.kind === 'sqlite' && topology.temporal.kind === 'external')
    await assertServed(store, home);
  const checkHealth = createWriteProbe(store.db);
  // Runs and requests wait out a full disk or a lost database silently, so this probe logs the outage.
  onClose(repeat(log, 'Writing to the store', 10_000, checkHealth).stop);
  const storeId = await storeIdOf(store.db);
  const temporal = await connectTemporal(topology.temporal, storeId, { home, port: temporalPort, env, log, say });
  onClose(() => temporal.close());
  if (topology.temporal.kind === 'neighbour') await assertEmbeddedIn(home);
  const publicUrl = settings.publicUrl ?? listeningUrl(host, port);
  const showsContent = contentRule(settings, topology.temporal.kind === 'external');
  const engine = await createEngine(temporal, store, log, publicUrl, showsContent);

  const models = createModels(settings, provider);
  const surroundings = { settings, env, home, settingsFolder, port, isWorker: worker, suppliedTools };
  const core = await createCore({ ...surroundings, store, temporal, engine, models, log, say, onClose }, workspace);
  const contributions = await setUpFeatures(core);
  const authenticate = authenticator(core, token);
  const signIn = createSignInCode();
  // Built before the worker starts, so that the metrics and the log have the events of its first steps.
  const app = api ? await createApi({ core, contributions, authenticate, signIn, checkHealth }) : undefined;

  const jobs = [reconciler(core), ...contributions.flatMap((each) => each.jobs ?? [])];
  if (worker) onClose(await startJobs(core, jobs));
  const running = worker ? await startWorker(core, createActivities(core, contributions)) : undefined;
  const drain = (): unknown => running?.stop();
  onClose(drain, { selfBounded: true });
  if (worker) onClose(startReactor(store, log));
  onClose(() => app?.close());
  const url = await app?.listen({ host, port });
  const signInUrl = url && `${settings.publicUrl ?? url}/#code=${signIn.code}`;

  if (options.healthPort) onClose(await serveHealth(options.healthPort, checkHealth));

  // Registered last so that the worker stops first: the API and reactions keep running while effects finish.
  onClose(drain, { selfBounded: true });

  const crashed = new Promise<never>((_, reject) => {
    for (const ending of [running?.finished, membership?.refused]) ending?.catch(reject);
  });
  const noModel = provider.unreachable?.why;
  return { url, signInUrl, token, home, workspace, temporalUiUrl: temporal.uiUrl, noModel, crashed };
}

/** Starts Dogged in this process. Where that fails, whatever had been started is stopped again. */
export async function startServer(options: ServerOptions = {}): Promise<Server> {
  const shutdown = createShutdown();
  try {
    return { ...(await open(options, shutdown.add)), close: shutdown.run };
  } catch (error) {
    // The start-up error matters more than any error in stopping.
    await shutdown.run().catch(() => {});
    throw error;
  }
}
