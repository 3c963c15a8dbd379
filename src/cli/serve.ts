import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { DEFAULTS, tokenFile } from '../server/defaults.ts';
import type { Server, ServerOptions } from '../server/server.ts';
import { portUpTo, withFolders } from './options.ts';

const quoted = (word: string): string => (/^[\w./:@=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The command that reaches this server, as the user would type it from where they started it. */
function commandFor({ url, home }: Server): string {
  const settings = [
    url !== `http://${DEFAULTS.host}:${DEFAULTS.port}` && `DOGGED_URL=${quoted(url ?? '')}`,
    home !== DEFAULTS.home && !process.env.DOGGED_TOKEN && `DOGGED_HOME=${quoted(home)}`,
  ];
  return [...settings.filter(Boolean), process.env.npm_command ? 'npx dogged' : 'dogged'].join(' ');
}

function greeting(server: Server): string {
  const { url, workspace, home, temporalUiUrl } = server;
  if (!url) return `Dogged is working on runs in ${workspace}.`;
  const { DOGGED_TOKEN } = process.env;
  const lines = [
    `Dogged is ready at ${url}`,
    `  Console      ${server.signInUrl}`,
    `  API docs     ${url}/docs`,
    temporalUiUrl && `  Temporal UI  ${temporalUiUrl}`,
    `  Workspace    ${workspace}`,
    `  Token        ${DOGGED_TOKEN ? 'from DOGGED_TOKEN' : `in ${tokenFile(home)}`}`,
    server.noModel && `\n${server.noModel}, so only the scripted demo agent can run.`,
    '\nTry the demo, in another terminal:',
    `  ${commandFor(server)} run "Turn my notes into a weekly report" --agent demo`,
  ];
  return lines.filter(Boolean).join('\n');
}

async function serve(options: ServerOptions): Promise<void> {
  // On a machine with memory to spare, V8 lets a busy heap grow to four times what is in use, and keeps it.
  setFlagsFromString('--heap-growing-percent=50');
  // A signal during start-up waits for it, so that no child is left behind. A second one ends the process at once.
  const stopAsked = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve);
  });
  const { startServer } = await import('../server/server.ts');
  const server = await startServer({ ...options, say: console.log });
  console.log(greeting(server));
  await Promise.race([stopAsked, server.crashed]).finally(() => {
    // The signal may have ended the reader of the output too, which must not cut the stop short.
    process.stdout.removeAllListeners('error').on('error', () => {});
    return server.close();
  });
  process.exit();
}

export function addServeCommands(program: Command): void {
  const temporalPort = (description: string): Option =>
    new Option('--temporal-port <port>', description).argParser(portUpTo(64_535)).default(DEFAULTS.temporalPort);

  withFolders(program.command('serve'))
    .description('serve the API and work on runs, with an embedded Temporal unless TEMPORAL_ADDRESS is set')
    .option('--port <port>', 'the port of the API', portUpTo(65_535), DEFAULTS.port)
    .option('--host <host>', 'the address to listen on', DEFAULTS.host)
    .addOption(temporalPort("the embedded Temporal's port; its UI is on this + 1000"))
    .option('--no-worker', 'leave the work on runs to `dogged worker`')
    .action(serve);

  withFolders(program.command('worker'))
    .description('work on runs, beside `dogged serve --no-worker` and any number of other workers')
    .addOption(temporalPort('without TEMPORAL_ADDRESS: the port of the Temporal that `dogged serve` embeds'))
    .option('--health-port <port>', 'answer GET /healthz on this loopback port', portUpTo(65_535))
    .action((options) => serve({ ...options, api: false }));
}
