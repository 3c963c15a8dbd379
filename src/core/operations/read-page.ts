import type { PageQuery } from '../journal/pages.ts';
import { toPage } from './operation.ts';

export type { PageQuery };

/** Answers a request for a page from a query. It asks for one row more, which shows whether there is a next page. */
export async function readPage<Item>(
  { limit, cursor }: { limit: number; cursor?: string },
  query: (page: PageQuery) => Promise<Item[]>,
  cursorOf: (item: Item) => string,
): Promise<{ data: Item[]; next: string | null }> {
  return toPage(await query({ limit: limit + 1, before: cursor }), limit, cursorOf);
}
