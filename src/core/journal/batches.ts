/** By default, few enough rows for either database to take as the parameters of one statement. */
export function batchesOf<Item>(items: Item[], size = 500): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}
