import { homedir } from 'node:os';
import { join } from 'node:path';

export type Folders = { home: string; workspace: string };

export const DEFAULTS = {
  port: 4100,
  host: '127.0.0.1',
  home: join(homedir(), '.dogged'),
  workspace: 'workspace',
  temporalPort: 7233,
};

export function tokenFile(home: string): string {
  return join(home, 'token');
}
