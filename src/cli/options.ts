import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Client, createClient } from '../client/index.ts';
import { Problem } from '../core/run/problem.ts';
import { DEFAULTS, tokenFile } from '../server/defaults.ts';

export function homeOption(): Option {
  return new Option('--home <dir>', "the operator's folder: databases, token and dogged.yaml")
    .env('DOGGED_HOME')
    .default(DEFAULTS.home, '~/.dogged');
}

export function withFolders(command: Command): Command {
  return command
    .addOption(homeOption())
    .option('--workspace <dir>', 'the folder that agents and people share', DEFAULTS.workspace);
}

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (!(value > 0 && Number.isFinite(value))) throw new InvalidArgumentError('It must be a number above 0.');
  return value;
}

export function portUpTo(highest: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) < 1 || Number(text) > highest)
      throw new InvalidArgumentError(`It must be a port from 1 to ${highest}.`);
    return Number(text);
  };
}

function tokenFrom(home: string): string {
  try {
    return readFileSync(tokenFile(home), 'utf8').trim();
  } catch {
    throw new Problem('no_token', `There is no token in ${home}. Start the server, or set DOGGED_TOKEN or --home.`);
  }
}

export function serverUrl(): string {
  const url = process.env.DOGGED_URL?.trim().replace(/\/$/, '') || `http://${DEFAULTS.host}:${DEFAULTS.port}`;
  if (/^https?:\/\//i.test(url)) return url;
  throw new Problem('bad_url', 'DOGGED_URL must start with http:// or https://.');
}

/** A client of the running server. */
export function connect({ home }: { home: string }): Client {
  const url = serverUrl();
  return createClient({ url, token: process.env.DOGGED_TOKEN?.trim() || tokenFrom(home), automaticKeys: true });
}
