// The network's own proxy, as http_proxy, https_proxy, all_proxy and no_proxy describe it.
import { unescape } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { Problem } from '../run/problem.ts';
import { canonical, type Destination, destinationOf, isLoopback } from './addresses.ts';

/** The proxy by which an address is reached, or undefined where it is reached directly. */
export type ProxyFor = (url: URL) => URL | undefined;

type ProxyVariable = 'http_proxy' | 'https_proxy';

export const PROXY_VARIABLES: ProxyVariable[] = ['http_proxy', 'https_proxy'];

const read = (env: NodeJS.ProcessEnv, name: string): string => (env[name] || env[name.toUpperCase()] || '').trim();

/** all_proxy stands in for either variable, unless it names a SOCKS proxy, which is there for other programs. */
const addressIn = (env: NodeJS.ProcessEnv, name: ProxyVariable): string =>
  read(env, name) || read(env, 'all_proxy').replace(/^socks.*/i, '');

export const hasProxy = (env: NodeJS.ProcessEnv): boolean => PROXY_VARIABLES.some((name) => addressIn(env, name));

export function proxyIn(env: NodeJS.ProcessEnv, name: ProxyVariable): URL | undefined {
  const value = addressIn(env, name);
  if (!value) return undefined;
  const proxy = URL.parse(value.includes('://') ? value : `http://${value}`);
  if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
  const variable = read(env, name) ? name : 'all_proxy';
  // The value is not quoted, since it may hold a password.
  throw new Problem('bad_proxy', `${variable} (or ${variable.toUpperCase()}) is not the address of an HTTP proxy.`, {
    hint: 'Write it as http://[user:password@]host:port, with any #, / or ? in the password percent-encoded, or unset it to connect directly.',
  });
}

export function assertProxiesUsable(env: NodeJS.ProcessEnv): void {
  for (const name of PROXY_VARIABLES) proxyIn(env, name);
}

/** An entry of no_proxy is `*`, a range of addresses, or a host with all that is under it. A host may have a port. */
function exempts(entry: string, { host, port }: Destination): boolean {
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    const address = ipaddr.isValid(host) && ipaddr.process(host);
    return address && address.kind() === range[0].kind() && address.match(range);
  }
  const [, name = '', onlyPort] = ipaddr.isValid(entry) ? ['', entry] : (/^(.*?)(?::(\d+))?$/.exec(entry) ?? []);
  if (onlyPort && Number(onlyPort) !== port) return false;
  const bare = name.replace(/^\*?\.|\.$|[[\]]/g, '');
  if (ipaddr.isValid(host)) return ipaddr.isValid(bare) && canonical(bare) === canonical(host);
  return `.${host}`.endsWith(`.${bare}`);
}

/** Loopback is never sent to a proxy, where it would mean the proxy's own machine. */
export function proxiesOf(env: NodeJS.ProcessEnv): ProxyFor {
  const exemptions =
    read(env, 'no_proxy')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  return (url) => {
    const destination = destinationOf(url);
    if (isLoopback(destination.host) || exemptions.some((entry) => exempts(entry, destination))) return undefined;
    return (url.protocol === 'https:' ? proxyIn(env, 'https_proxy') : undefined) ?? proxyIn(env, 'http_proxy');
  };
}

export function loginOf({ username, password }: URL): { username: string; password: string } | undefined {
  return username || password ? { username: unescape(username), password: unescape(password) } : undefined;
}

function basicToken(proxy: URL): string | undefined {
  const login = loginOf(proxy);
  return login && Buffer.from(`${login.username}:${login.password}`).toString('base64');
}

export function proxyHeaders(proxy: URL): Record<string, string> {
  const token = basicToken(proxy);
  return token ? { 'proxy-authorization': `Basic ${token}` } : {};
}

/** The proxy variables that are set, in lower and upper case, for a program that Dogged starts. */
export function proxyVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  if (!hasProxy(env)) return {};
  const direct = read(env, 'no_proxy');
  const values = [
    ...PROXY_VARIABLES.map((name) => [name, addressIn(env, name)] as const),
    ['no_proxy', direct === '*' ? direct : [direct, 'localhost,127.0.0.1,::1'].filter(Boolean).join()] as const,
  ].filter(([, value]) => value);
  return Object.fromEntries(values.flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])));
}

/** Each spelling of each proxy's password, in use or not. A short one is hidden only as part of the address. */
export function proxySecrets(env: NodeJS.ProcessEnv): (string | undefined)[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    if (!/^(https?|all)_proxy$/i.test(name) || !value.includes('@')) return [];
    const proxy = URL.parse(value.replace(/^\s*(\w+:\/\/)?/, 'http://'));
    return [value.trim(), ...(proxy ? [proxy.password, loginOf(proxy)?.password, basicToken(proxy)] : [])];
  });
}
