import ipaddr from 'ipaddr.js';
import { z } from 'zod';

/** Where a connection goes. An IPv6 host has no brackets. */
export interface Destination {
  host: string;
  port: number;
}

/** An entry in one of the operator's lists. Without a port it stands for every port. */
export interface HostRule {
  host: string;
  port?: number;
}

const USUAL_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443, 'postgres:': 5432, 'postgresql:': 5432 };

export function destinationOf({ hostname, port, protocol }: URL): Destination {
  return { host: hostname.replace(/^\[|\]$|\.+$/g, ''), port: Number(port || USUAL_PORTS[protocol]) };
}

export function nameOf({ host, port }: HostRule): string {
  return (host.includes(':') ? `[${host}]` : host) + (port === undefined ? '' : `:${port}`);
}

function parseRule(entry: string): HostRule | undefined {
  const authority = entry.replace(/^https?:\/\/|\/$/gi, '');
  const url = URL.parse(`http://${ipaddr.IPv6.isValid(authority) ? `[${authority}]` : authority}`);
  if (!url || url.href !== `${url.origin}/`) return undefined;
  const { host, port } = destinationOf(url);
  if (!ipaddr.isValid(host) && !/^(\*$|\*\.)?[\w.-]*$/.test(host)) return undefined;
  return /:\d+$/.test(authority) && !ipaddr.IPv6.isValid(authority) ? { host, port } : { host };
}

const ValidRule = z.custom<HostRule>(Boolean, 'write a host, such as example.com, *.example.com or localhost:8080');

export const HostRules = z
  .array(z.string().trim().transform(parseRule).pipe(ValidRule))
  .nullish()
  .transform((rules) => rules ?? []);

const coversPort = (rule: HostRule, port: number): boolean => rule.port === undefined || rule.port === port;

export function isListed(rules: HostRule[], { host, port }: Destination): boolean {
  const coversHost = (rule: HostRule): boolean =>
    rule.host.startsWith('*') ? host.endsWith(rule.host.slice(1)) : rule.host === host;
  return rules.some((rule) => coversHost(rule) && coversPort(rule, port));
}

/** One spelling for each address. An IPv4 address inside an IPv6 one is the IPv4 address. */
export const canonical = (address: string): string => ipaddr.process(address).toString();

/** Whether the address is on the open internet. Doubtful ranges, such as IPv6 tunnels to IPv4, count as private. */
export function isPublic(address: string): boolean {
  const parsed = ipaddr.process(address);
  const allotted = parsed.kind() === 'ipv4' || parsed.match(ipaddr.parseCIDR('2000::/3'));
  return allotted && parsed.range() === 'unicast';
}

/** Whether the host, a name or an address, means "this machine" wherever it is used. */
export function isLoopback(host: string): boolean {
  if (!ipaddr.isValid(host)) return host === 'localhost' || host.endsWith('.localhost');
  return ['loopback', 'unspecified'].includes(ipaddr.process(host).range());
}

/** A private address is allowed only if it, or the name that led to it, is listed exactly. Wildcards do not count. */
export function mayReach(rules: HostRule[], { host, port }: Destination, address: string): boolean {
  const names = [host, canonical(address)];
  return isPublic(address) || rules.some((rule) => names.includes(rule.host) && coversPort(rule, port));
}

const PRIVATE_NAME = /^[^.]*$|\.(internal|local|localdomain|intranet|private|corp|home|lan|arpa|svc)$/;

/** For a name that only a proxy can resolve. A name reserved for private networks counts as a private address. */
export function mayReachByName(rules: HostRule[], { host, port }: Destination): boolean {
  return !PRIVATE_NAME.test(host) || rules.some((rule) => rule.host === host && coversPort(rule, port));
}
