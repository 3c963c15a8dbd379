import { Agent, type Dispatcher, Pool, ProxyAgent, setGlobalDispatcher } from 'undici';
import { proxiesOf, proxyHeaders } from './proxies.ts';

/** Plain HTTP is forwarded rather than tunnelled, since proxies commonly allow a tunnel to port 443 alone. */
export function dispatcherThrough(proxy: URL): Dispatcher {
  return new ProxyAgent({ uri: proxy.origin, headers: proxyHeaders(proxy), proxyTunnel: false });
}

/** For addresses that the operator chose. One that an agent or a user chose goes through an `AddressFilter`. */
export function createDispatcher(env: NodeJS.ProcessEnv): Dispatcher {
  const proxyFor = proxiesOf(env);
  return new Agent({
    factory(origin, options) {
      const proxy = proxyFor(new URL(origin));
      return proxy ? dispatcherThrough(proxy) : new Pool(origin, options);
    },
  });
}

/** The standard `fetch`, by way of the proxy that `env` names. */
export function createFetch(env: NodeJS.ProcessEnv): typeof fetch {
  const dispatcher = createDispatcher(env);
  return (input, init) => fetch(input, { ...init, dispatcher } as unknown as RequestInit);
}

/** Sends every `fetch` in the process through that proxy. Only for the command line, which owns its process. */
export function useProxyForFetch(env: NodeJS.ProcessEnv): void {
  setGlobalDispatcher(createDispatcher(env));
}
