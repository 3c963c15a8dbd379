import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Problem } from '../domain/problem.ts';
import { canonical, type Destination, type HostRule, isLoopback, mayReach, nameOf } from './addresses.ts';

/** The one check on every connection that is made for an agent or a webhook. */
export interface Gate {
  rules: HostRule[];
  /** Refuses what can be refused without DNS, where even a look-up would carry the name out. */
  screen(destination: Destination): Promise<void>;
  /** Checks all the host's addresses, and returns a look-up that gives only those, so DNS cannot change its answer. */
  admit(destination: Destination): Promise<LookupFunction>;
}

interface GateOptions {
  rules: HostRule[];
  /** The setting in dogged.yaml that opens a private address. */
  setting: string;
  /** Where Dogged, Temporal and the database listen. No listing opens these. */
  ownServices(): Promise<Destination[]>;
}

function isThisMachine(address: string): boolean {
  const interfaces = Object.values(networkInterfaces()).flat();
  return isLoopback(address) || interfaces.some((own) => own && canonical(own.address) === canonical(address));
}

function isSameMachine(a: string, b: string): boolean {
  return canonical(a) === canonical(b) || (isThisMachine(a) && isThisMachine(b));
}

const addressesOf = (host: string): Promise<LookupAddress[]> =>
  lookup(host.endsWith('.localhost') ? 'localhost' : host, { all: true });

export function createGate({ rules, setting, ownServices }: GateOptions): Gate {
  async function isOwnService(addresses: LookupAddress[], port: number): Promise<boolean> {
    const onPort = (await ownServices()).filter((service) => service.port === port);
    const own = (await Promise.all(onPort.map(({ host }) => addressesOf(host).catch(() => [])))).flat();
    return own.some((service) => addresses.some(({ address }) => isSameMachine(address, service.address)));
  }

  async function admit(destination: Destination): Promise<LookupFunction> {
    const name = nameOf(destination);
    const found = await addressesOf(destination.host);
    if (await isOwnService(found, destination.port)) {
      throw new Problem('address_refused', `${name} is one of Dogged's own services, which nothing may reach.`);
    }
    const open = found.filter(({ address }) => mayReach(rules, destination, address));
    const [first] = open;
    if (!first) {
      throw new Problem('address_refused', `${name} is a loopback, private or link-local address.`, {
        hint: `Only the operator can open it, by listing it under ${setting} in dogged.yaml.`,
      });
    }
    return (_host, { all }, answer) => (all ? answer(null, open) : answer(null, first.address, first.family));
  }

  return {
    rules,
    admit,
    async screen(destination) {
      if (isIP(destination.host) || isLoopback(destination.host)) await admit(destination);
    },
  };
}
