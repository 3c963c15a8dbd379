import { Agent, fetch, type RequestInit, type Response } from 'undici';
import { z } from 'zod';
import { messageOf } from '../run/problem.ts';
import type { AddressFilter } from './address-filter.ts';
import { dispatcherThrough } from './dispatcher.ts';

export const WebAddress = z
  .string()
  .trim()
  .max(8000)
  .refine((text) => /^https?:$/.test(URL.parse(text)?.protocol ?? ''), 'must be a whole http:// or https:// address')
  .refine((text) => !URL.parse(text)?.username && !URL.parse(text)?.password, 'must hold no user name or password');

/** Makes one request through the address filter, and hands the response to `read`. Redirects are not followed. */
export async function request<Result>(
  addressFilter: AddressFilter,
  url: URL,
  init: Omit<RequestInit, 'headers'> & { headers: Record<string, string> },
  read: (response: Response) => Promise<Result>,
): Promise<Result> {
  const { proxy, lookup } = await addressFilter.admit(url);
  const dispatcher = proxy ? dispatcherThrough(proxy) : new Agent({ connect: { lookup } });
  try {
    const headers = { 'user-agent': 'Dogged', ...init.headers };
    return await read(await fetch(url, { ...init, headers, dispatcher, redirect: 'manual' }));
  } finally {
    await dispatcher.destroy();
  }
}

/** Why a request failed. `fetch` itself says only "fetch failed", and a proxy's refusal lies deeper still. */
export function causeOf(error: unknown): string {
  const { cause, errors } = error as Partial<AggregateError>;
  const deeper = errors?.[0] ?? cause;
  return deeper ? causeOf(deeper) : messageOf(error);
}
