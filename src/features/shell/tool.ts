import { z } from 'zod';
import { nameOf } from '../../core/network/addresses.ts';
import { QUIET_EXIT } from '../../core/run/guard-state.ts';
import { isIsolated } from '../../core/run/isolation.ts';
import { Problem } from '../../core/run/problem.ts';
import { type FileChange, OUTCOME_UNKNOWN } from '../../core/run/results.ts';
import { count, oneLine, paragraphs } from '../../core/run/text.ts';
import { builtIn, type CallContext, type Tool, type ToolOutput } from '../../core/tools/tool.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import type { CommandEffects } from './command-effects.ts';
import { groundOf, sharedFolders } from './ground.ts';
import type { Launcher } from './launcher.ts';
import type { Ledger } from './ledger.ts';
import type { Sandbox } from './sandbox.ts';
import type { ShellSettings } from './settings.ts';

const PATHS_SHOWN = 20;

export interface ShellServices {
  settings: ShellSettings;
  sandbox: Sandbox | { missing: string };
  ledger: Ledger;
  launch: Launcher;
}

const Input = z.strictObject({
  command: z
    .string()
    .min(1)
    .refine((command) => !command.includes('\0'), 'must have no NUL character'),
  timeoutSeconds: z.number().positive().max(86_400).default(120),
  unsandboxed: z
    .boolean()
    .optional()
    .describe('Run with the whole machine and network, as `git commit` or `git push` needs. The user is asked first.'),
});
type Input = z.output<typeof Input>;

type Ending = Awaited<ReturnType<Launcher>> & { timedOut: boolean; trespassed: boolean };

function listOf(paths: string[]): string {
  const rest = paths.length > PATHS_SHOWN ? ` and ${count(paths.length - PATHS_SHOWN, 'other')}` : '';
  const shown = paths.slice(0, PATHS_SHOWN).map((path) => oneLine(path));
  return shown.join(', ') + rest;
}

function describeChanges(changes: FileChange[]): string {
  const groups = {
    Created: changes.filter(({ before }) => !before),
    Changed: changes.filter(({ before, after }) => before && after),
    Deleted: changes.filter(({ after }) => !after),
  };
  return Object.entries(groups)
    .filter(([, group]) => group.length > 0)
    .map(([verb, group]) => `[${verb}: ${listOf(group.map(({ path }) => path))}]`)
    .join('\n');
}

function report(
  verdict: Pick<ToolOutput, 'summary' | 'error'>,
  text: string,
  { changes, refused }: CommandEffects,
): ToolOutput {
  const takenBack =
    refused.length > 0 &&
    `[Taken back, because the sandbox may not make or replace protected paths: ${listOf(refused)}. Use write_file or set \`unsandboxed\`; both ask the user.]`;
  return {
    summary: takenBack ? `${verdict.summary} What it did to protected paths was taken back.` : verdict.summary,
    error: verdict.error ?? (takenBack ? 'protected_path' : undefined),
    data: paragraphs(text, describeChanges(changes), takenBack),
    changes: changes.length > 0 ? changes : undefined,
  };
}

/** A command that cannot be undone, and was cut off, may have done any part of its work. */
function cutOff(output: ToolOutput, { call }: CallContext): ToolOutput {
  if (call.started?.effect !== 'external') return output;
  return { ...output, error: OUTCOME_UNKNOWN, summary: `${output.summary} Its outcome is unknown.` };
}

function verdictOn(
  { code, output, stopped, timedOut, trespassed }: Ending,
  { timeoutSeconds }: Input,
  { changes }: CommandEffects,
) {
  if (stopped && timedOut) {
    const summary = `Timed out after ${count(timeoutSeconds, 'second')}, and was stopped. Raise timeoutSeconds if it needs longer.`;
    return { error: 'timeout', summary };
  }
  if (stopped && trespassed)
    return { error: 'protected_path', summary: 'Stopped, because a protected path was made while it ran.' };
  if (stopped) return { error: 'interrupted', summary: 'The command was interrupted, because the run was stopped.' };
  const summary = `Exit code ${code}${output ? '' : ', with no output'}.`;
  if (code === 0) return { summary };
  return { summary, error: code === 1 && !output && changes.length === 0 ? QUIET_EXIT : 'exit_code' };
}

/** Explains the errors that the sandbox causes, which look like faults of the machine. */
function adviceOn({ code, output, refusedHosts = [] }: Ending): string {
  const isOffline = code !== 0 && /resolve host|EAI_AGAIN|ENETUNREACH|is unreachable|name resolution/i.test(output);
  return paragraphs(
    /Read-only file system|EROFS|resource busy/i.test(output) &&
      '[In the sandbox, protected paths (.git, agents/, context.md and the like), memory/, logs/ and all outside the workspace are read-only. For a protected path, use write_file or set `unsandboxed`; both ask the user.]',
    refusedHosts.length > 0 && `[The sandbox may not reach ${listOf(refusedHosts)}.]`,
    (isOffline || refusedHosts.length > 0) &&
      '[The sandbox reaches only the hosts that the operator lists. Use fetch_url or set `unsandboxed`; both ask the user.]',
  );
}

function descriptionOf({ sandbox, settings }: ShellServices): string {
  const network = settings.hosts.length > 0 ? `reaches only ${listOf(settings.hosts.map(nameOf))}` : 'has no network';
  return paragraphs(
    'Run a bash command in the workspace root, and get its exit code, its output and the files it changed. Each command starts afresh, with no input, and whatever it leaves running is ended with it. To read, search or edit a file, prefer the file tools.',
    'missing' in sandbox
      ? 'There is no sandbox here, so the user is asked about every command.'
      : `It runs unasked in a sandbox that ${network}, sees only the workspace and the system's programs, and has an empty /tmp. Protected paths (.git, agents/, skills/, context.md, editor and CI settings), memory/ and logs/ are read-only, so \`git status\` and \`git diff\` work and \`git commit\` does not.`,
  );
}

export function shellTool(services: ShellServices): Tool {
  const { sandbox, ledger, launch } = services;
  const idOf = ({ idempotencyKey }: CallContext): string => hashOf(idempotencyKey).slice(0, 32);
  const groundFor = ({ workspace, state }: CallContext) => groundOf(workspace, state.setup);

  function confinementOf({ unsandboxed }: Input, { state }: CallContext): Sandbox | undefined {
    if (!unsandboxed && !('missing' in sandbox)) return sandbox;
    if (isIsolated(state.setup)) throw new Problem('no_sandbox', 'An evaluation runs only sandboxed commands.');
    return undefined;
  }

  /** Why this command could not be undone, if it could not. */
  async function riskOf(input: Input, context: CallContext): Promise<string | undefined> {
    if (!confinementOf(input, context)) {
      const why = 'missing' in sandbox ? `, because ${sandbox.missing}` : '';
      return `It runs outside the sandbox${why}, with all the server's access to files and the network.`;
    }
    const excess = await ledger.excessIn(await groundFor(context));
    return excess && `Its changes cannot be undone, because the workspace holds ${excess}.`;
  }

  return builtIn({
    name: 'shell',
    description: descriptionOf(services),
    input: Input,
    effect: 'write',
    effectOf: async (input, context) => ((await riskOf(input, context)) ? 'external' : 'write'),
    // A remembered approval covers one command, word for word.
    grantKey: ({ command, unsandboxed = false }) => `${oneLine(command)} #${hashOf(`${unsandboxed} ${command}`)}`,
    preview: async (input, context) => ({ text: paragraphs(`$ ${input.command}`, await riskOf(input, context)) }),

    async run(input, context) {
      const { command, timeoutSeconds } = input;
      const { state, call, workspace } = context;
      const confinement = confinementOf(input, context);
      const tracked = { id: idOf(context), command, sandboxed: !!confinement, ground: await groundFor(context) };
      const job = {
        command,
        sandbox: confinement,
        online: !isIsolated(state.setup),
        shared: await sharedFolders(workspace),
      };
      const [ending, effects] = await ledger.track(tracked, async (footing) => {
        if (footing.oversized && call.started?.effect !== 'external') {
          throw new Problem('too_large', 'The workspace is too large for a snapshot, so the command was not run.', {
            hint: 'Call it again, and the user will be asked.',
          });
        }
        const timeout = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
        const signal = AbortSignal.any([context.signal, timeout, footing.trespass]);
        const exit = await launch({ ...job, signal }, footing);
        return { ...exit, timedOut: timeout.aborted, trespassed: footing.trespass.aborted };
      });
      const text = paragraphs(ending.output.trimEnd(), confinement && adviceOn(ending));
      const output = report(verdictOn(ending, input, effects), text, effects);
      return ending.stopped ? cutOff(output, context) : output;
    },

    async recover(_, context) {
      const effects = await ledger.recover(idOf(context));
      const summary = 'The command was interrupted when the server stopped, and was not run again.';
      const advice = 'Its output is lost, and how far it got is unknown. Check before you run it again.';
      return cutOff(report({ error: 'interrupted', summary }, advice, effects), context);
    },
  });
}
