// By default, Temporal's client sends even loopback traffic to a proxy, and its worker never uses one.

import type { ConnectionOptions } from '@temporalio/client';
import { destinationOf, nameOf } from '../../core/network/addresses.ts';
import { loginOf, proxiesOf } from '../../core/network/proxies.ts';
import { Problem } from '../../core/run/problem.ts';
import type { Endpoint } from '../../core/temporal/client.ts';

/** Has the client ignore the proxy variables. */
export const DIRECT = { 'grpc.enable_http_proxy': 0 };

const withPort = (address = ''): string => (/:\d+$/.test(address) ? address : `${address}:7233`);

/** A Temporal with TLS uses the https proxy. One without TLS is taken to be on the operator's own network. */
export function withProxy(endpoint: Endpoint, env: NodeJS.ProcessEnv): Endpoint {
  const url = (endpoint.tls ?? endpoint.apiKey) ? URL.parse(`https://${withPort(endpoint.address)}`) : null;
  const proxy = url && proxiesOf(env)(url);
  if (!proxy) return endpoint;
  if (proxy.protocol !== 'http:')
    throw new Problem(
      'bad_proxy',
      "Temporal's SDK can use only an http:// proxy. Name one, or list Temporal in no_proxy.",
    );
  const targetHost = nameOf(destinationOf(proxy));
  return { ...endpoint, proxy: { type: 'http-connect', targetHost, basicAuth: loginOf(proxy) } };
}

/** Options that make the client use the same route as the worker. */
export function clientOptions({ proxy, ...endpoint }: Endpoint): ConnectionOptions {
  if (!proxy) return { ...endpoint, channelArgs: DIRECT };
  const { targetHost, basicAuth } = proxy;
  const target = withPort(endpoint.address);
  const channelArgs = {
    ...DIRECT,
    'grpc.default_authority': target,
    'grpc.http_connect_target': `dns:${target}`,
    ...(basicAuth && { 'grpc.http_connect_creds': `${basicAuth.username}:${basicAuth.password}` }),
  };
  return { ...endpoint, address: targetHost, channelArgs };
}
