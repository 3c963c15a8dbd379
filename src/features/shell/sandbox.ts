import type { Confine } from '../../core/workspace/ripgrep.ts';
import type { Exit } from './process.ts';

/** A way to confine programs, such as an operating system provides. */
export interface SandboxBackend {
  name: string;
  /** A sandbox that has been seen to work here, or why there is none. */
  open(env: NodeJS.ProcessEnv): Promise<Sandbox | { missing: string }>;
  /** What the operator can do where there is none. */
  mend(env: NodeJS.ProcessEnv): Promise<string>;
}

export interface Sandbox {
  /** The file that does the confining. */
  program: string;
  /** How many paths a view's `readOnly` may hold. */
  mostReadOnly: number;
  /** Runs a program, with no network, until it exits or `signal` aborts. No process that it started outlives this. */
  run(command: SandboxedCommand, signal: AbortSignal): Promise<Exit>;
  confineSearch: Confine;
}

export interface SandboxedCommand {
  view: View;
  argv: string[];
  /** No other variable of the server's may be visible from inside. */
  env: NodeJS.ProcessEnv;
}

export const SANDBOX_HOME = '/tmp/home';

/** All that a sandboxed command can see besides the system's programs. */
export interface View {
  root: string;
  /** Paths outside the workspace, to read. */
  readable: string[];
  /** Folders that stay out of sight, even inside a readable one. */
  secret: string[];
  /** Absolute paths in the workspace that it may not change. */
  readOnly: (string | Buffer)[];
  /** Folders of the shared workspace to show read-only, each with the path that it gets inside. */
  lent: [from: string, inside: string][];
  /** Folders in the workspace that are shown empty. */
  hidden: string[];
  /** Files from outside, by the path that they get inside. */
  extras: Record<string, string>;
}
