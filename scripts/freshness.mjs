import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);

function everythingIn(path) {
  if (!existsSync(path) || !statSync(path).isDirectory()) return [path];
  return [path, ...readdirSync(path, { recursive: true }).map((name) => join(path, name))];
}

/** Whether a product is missing, or older than any of the files and folders that it is made from. */
export function isStale(product, sources) {
  const madeAt = changedAt(product);
  return sources.flatMap(everythingIn).some((source) => changedAt(source) > madeAt);
}
