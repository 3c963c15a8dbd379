import { readdir, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Core } from '../core.ts';
import { ifMissing } from '../workspace/paths.ts';
import { runUtility } from '../workspace/programs.ts';
import { type AddressFilter, createAddressFilter } from './address-filter.ts';
import { type Destination, destinationOf, type HostRule } from './addresses.ts';
import { proxiesOf } from './proxies.ts';

const LISTENING = '0A';

async function portsFromProc(pid: number): Promise<number[]> {
  const folder = `/proc/${pid}/fd`;
  const descriptors = (await readdir(folder).catch(ifMissing)) ?? [];
  const held = new Set(await Promise.all(descriptors.map((fd) => readlink(join(folder, fd)).catch(ifMissing))));
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'utf8').catch(ifMissing)),
  );
  const sockets = tables.flatMap((table = '') => table.split('\n')).map((line) => line.trim().split(/\s+/));
  return sockets
    .filter((columns) => columns[3] === LISTENING && held.has(`socket:[${columns[9]}]`))
    .map(([, local = '']) => Number.parseInt(local.slice(-4), 16));
}

async function portsFromLsof(pid: number): Promise<number[]> {
  const { stdout } = await runUtility('lsof', ['-nP', '-a', '-iTCP', '-sTCP:LISTEN', '-Fn', '-p', String(pid)]);
  return [...stdout.matchAll(/:(\d+)$/gm)].map(([, port]) => Number(port));
}

/** Besides its two known ports, the embedded server opens several at random, and anew whenever it restarts. */
async function embeddedPorts(home: string): Promise<number[]> {
  const pid = Number(await readFile(join(home, 'temporal.pid'), 'utf8').catch(ifMissing));
  if (!pid) return [];
  return process.platform === 'linux' ? portsFromProc(pid) : portsFromLsof(pid);
}

async function ownServices({ home, port, env, temporal }: Core): Promise<Destination[]> {
  const localPorts = [port, ...(env.TEMPORAL_ADDRESS ? [] : await embeddedPorts(home))];
  const frontend = temporal.connectionOptions.address?.replace(/^[^:]*$/, '$&:7233');
  const urls = [`http://${frontend}`, temporal.uiUrl, env.DOGGED_URL, env.DATABASE_URL];
  return [
    ...localPorts.map((local) => ({ host: '127.0.0.1', port: local })),
    ...urls.flatMap((url = '') => URL.parse(url) ?? []).map(destinationOf),
  ];
}

/** A filter that allows the given hosts, but never Dogged's own services. A refusal names `setting`. */
export function addressFilterFor(core: Core, setting: string, rules: HostRule[]): AddressFilter {
  return createAddressFilter({ rules, setting, proxyFor: proxiesOf(core.env), ownServices: () => ownServices(core) });
}
