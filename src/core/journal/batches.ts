/** The default size keeps one statement within the parameter limits of both databases. */
export function batchesOf<Item>(items: Item[], size = 500): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
