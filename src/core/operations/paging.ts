import { z } from 'zod';
import type { PageQuery } from '../journal/pages.ts';
import { Id } from './operation.ts';

export const PageInput = {
  limit: z.int().min(1).max(500).default(50),
  cursor: Id.optional().describe('The `next` of the page before.'),
};

/** For a list whose cursor is a path or a name, which may be longer than an id. */
export const PageByName = { ...PageInput, cursor: z.string().optional() };

type Paging = { limit: number; cursor?: string };
type Page<Item> = { data: Item[]; next: string | null };

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ data: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> {
  return z.object({
    data: z.array(item),
    next: z.string().nullable().describe('The cursor of the next page, if any.'),
  });
}

/** Makes a page from up to `limit + 1` items. The extra item shows that there is a next page. */
export function toPage<Item>(items: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const data = items.slice(0, limit);
  const last = data.at(-1);
  return { data, next: items.length > limit && last ? cursorOf(last) : null };
}

/** A page of a list that is held whole, in the order of its keys. */
export function pageFrom<Item>(
  items: Item[],
  { limit, cursor = '' }: Paging,
  keyOf: (item: Item) => string,
): Page<Item> {
  const rest = items.filter((item) => keyOf(item) > cursor).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  return toPage(rest, limit, keyOf);
}

/** Answers a request for a page from a query. It asks for one row more, which shows whether there is a next page. */
export async function readPage<Item>(
  { limit, cursor }: Paging,
  query: (page: PageQuery) => Promise<Item[]>,
  cursorOf: (item: Item) => string,
): Promise<Page<Item>> {
  return toPage(await query({ limit: limit + 1, before: cursor }), limit, cursorOf);
}
