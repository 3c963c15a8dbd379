// npm run bench [SCENARIO...]: times the built product through its HTTP API, and prints a line of JSON for each.
import { consolePages } from './console.mjs';
import { features } from './features.mjs';
import { library } from './library.mjs';
import { store } from './store.mjs';
import { targets } from './targets.mjs';
import { workspace } from './workspace.mjs';

const scenarios = { ...targets, ...workspace, ...store, ...features, ...consolePages, library };
const QUICK = ['gap', 'many', 'long', 'recovery'];
const names = process.argv.length > 2 ? process.argv.slice(2) : QUICK;
const unknown = names.find((name) => !Object.hasOwn(scenarios, name));
if (unknown) {
  console.error(`There is no scenario ${unknown}. Choose from: ${Object.keys(scenarios).join(', ')}.`);
  process.exit(2);
}

const rounded = (_, value) => (typeof value === 'number' ? Number(value.toFixed(2)) : value);
for (const name of names) console.log(JSON.stringify({ scenario: name, ...(await scenarios[name]()) }, rounded));
