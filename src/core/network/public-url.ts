import { isIPv6 } from 'node:net';
import { z } from 'zod';

/** Where people's browsers reach the server, if not where it listens. */
export const PublicUrl = z
  .url({ protocol: /^https?$/ })
  .pipe(z.string().regex(/^https?:\/\/[^/?#@]+\/?$/i, 'must have no path, as in https://dogged.example.com'))
  .transform((url) => new URL(url).origin);

export function listeningUrl(host: string, port: number): string {
  if (host === '0.0.0.0' || host === '::') return `http://127.0.0.1:${port}`;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}
