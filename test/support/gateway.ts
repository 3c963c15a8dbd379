// TLS and an API key in front of a Temporal server, as a hosted one has.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { execa } from 'execa';

const UNAUTHENTICATED = 16;

export async function startGateway({ folder, port, apiKey }) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost';
  const extensions = '-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE';
  await execa('openssl', `${request} ${extensions}`.split(' '), { cwd: folder });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => readFileSync(join(folder, name)));

  const ignore = () => {};
  const temporal = connect(`http://127.0.0.1:${port}`).on('error', ignore);
  const server = createSecureServer({ key, cert }).on('stream', (outer, headers) => {
    outer.on('error', ignore);
    if (headers.authorization !== `Bearer ${apiKey}`)
      return outer.respond({ 'content-type': 'application/grpc', 'grpc-status': UNAUTHENTICATED }, { endStream: true });

    const inner = temporal.request({ ...headers, ':scheme': 'http' }).on('error', ignore);
    let trailers = {};
    inner.on('trailers', (sent) => (trailers = sent));
    inner.on('response', (sent) => {
      if (outer.destroyed) return;
      const endStream = 'grpc-status' in sent;
      outer.respond(sent, { endStream, waitForTrailers: !endStream });
      if (!endStream) inner.pipe(outer).on('wantTrailers', () => outer.sendTrailers(trailers));
    });
    outer.on('close', () => inner.close()).pipe(inner);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    env: {
      TEMPORAL_ADDRESS: `127.0.0.1:${server.address().port}`,
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(folder, 'cert.pem'),
    },
    stop() {
      temporal.destroy();
      server.close();
    },
  };
}
