// Preloaded into a process to set its clock wrong: on SIGUSR2 it jumps by the milliseconds that CLOCK_OFFSET_FILE holds.
import { readFileSync } from 'node:fs';

let offset = 0;
process.on('SIGUSR2', () => (offset = Number(readFileSync(process.env.CLOCK_OFFSET_FILE, 'utf8'))));

const trueNow = Date.now;
Date.now = () => trueNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [Date.now()], newTarget),
});
