import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Problem } from '../run/problem.ts';
import {
  canonical,
  type Destination,
  destinationOf,
  type HostRule,
  isLoopback,
  mayReach,
  mayReachByName,
  nameOf,
} from './addresses.ts';
import type { ProxyFor } from './proxies.ts';

/** Either the proxy to use, or a DNS look-up that returns only the checked addresses, against DNS rebinding. */
export type Route = { proxy: URL; lookup?: undefined } | { proxy?: undefined; lookup: LookupFunction };

interface AddressFilterOptions {
  rules: HostRule[];
  /** The setting in dogged.yaml that opens a private address. */
  setting: string;
  proxyFor: ProxyFor;
  /** Where Dogged, Temporal and the database listen. No rule allows these. */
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

export type AddressFilter = ReturnType<typeof createAddressFilter>;

/** The one check on every connection that is made for an agent or a webhook. */
export function createAddressFilter({ rules, setting, proxyFor, ownServices }: AddressFilterOptions) {
  async function refuseOwnService(destination: Destination, addresses: LookupAddress[]): Promise<void> {
    const onPort = (await ownServices()).filter(({ port }) => port === destination.port);
    const own = (await Promise.all(onPort.map(({ host }) => addressesOf(host).catch(() => [])))).flat();
    const isOwn =
      onPort.some(({ host }) => host === destination.host) ||
      own.some((service) => addresses.some(({ address }) => isSameMachine(address, service.address)));
    if (!isOwn) return;
    throw new Problem(
      'address_refused',
      `${nameOf(destination)} is one of Dogged's own services, which nothing may reach.`,
    );
  }

  function refusal(destination: Destination): Problem {
    return new Problem('address_refused', `${nameOf(destination)} is a loopback, private or link-local address.`, {
      hint: `Only the operator can open it, by listing it under ${setting} in dogged.yaml.`,
    });
  }

  async function admitDirectly(destination: Destination): Promise<Route> {
    const found = await addressesOf(destination.host);
    await refuseOwnService(destination, found);
    const open = found.filter(({ address }) => mayReach(rules, destination, address));
    const [first] = open;
    if (!first) throw refusal(destination);
    return {
      lookup: (_host, { all }, answer) => (all ? answer(null, open) : answer(null, first.address, first.family)),
    };
  }

  /** The proxy may pick any of the host's addresses, so all must be allowed. Often only the proxy can resolve names. */
  async function admitThrough(proxy: URL, destination: Destination): Promise<Route> {
    const found = await addressesOf(destination.host).catch(() => []);
    await refuseOwnService(destination, found);
    const isOpen =
      found.length > 0
        ? found.every(({ address }) => mayReach(rules, destination, address))
        : mayReachByName(rules, destination);
    if (!isOpen) throw refusal(destination);
    return { proxy };
  }

  return {
    rules,
    /** Checks all the host's addresses, and says how to connect. */
    admit(url: URL): Promise<Route> {
      const proxy = proxyFor(url);
      return proxy ? admitThrough(proxy, destinationOf(url)) : admitDirectly(destinationOf(url));
    },
    /** Refuses a destination without a DNS look-up where it can, since a look-up alone would leak the name. */
    async screen(destination: Destination): Promise<void> {
      if (isIP(destination.host) || isLoopback(destination.host)) await admitDirectly(destination);
    },
  };
}
