import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { BINARY } from '../../support/binary.js';

/**
 * Starts a real co-signer behind a loopback proxy for the duration of a test. The proxy answers 503 to each
 * request for a signature for which the result's `shouldRefuse` returns true.
 */
export async function startCosigner(t) {
  const directory = mkdtempSync(join(tmpdir(), 'crash-cosigner-'));
  const tokenFile = join(directory, 'token');
  writeFileSync(tokenFile, 'a-token-for-tests-and-for-nothing-else', { mode: 0o600 });
  const options = ['--json', '--listen', '127.0.0.1:0', '--data', 'data', '--token-file', tokenFile];
  const child = spawn(BINARY, ['cosigner', 'serve', ...options], {
    cwd: directory,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const proxy = createServer();
  t.after(async () => {
    proxy.close().closeAllConnections();
    if (child.kill('SIGKILL')) await once(child, 'exit');
    rmSync(directory, { recursive: true });
  });
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const targetUrl = JSON.parse(line).url;
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${proxy.address().port}`;
  const cosigner = {
    url,
    publicKey: (await (await fetch(`${targetUrl}/api/identity`)).json()).publicKey,
    settings: `[cosigner]\nurl = "${url}"\ntoken_file = "${tokenFile}"\ntimeout_ms = 600000`,
    shouldRefuse: () => false,
  };

  proxy.on('request', async (request, response) => {
    try {
      const body = (await text(request)) || undefined;
      if (request.url === '/api/releases' && cosigner.shouldRefuse(JSON.parse(body)))
        return response.writeHead(503).end();
      const headers = { 'content-type': 'application/json', authorization: request.headers.authorization };
      const upstream = await fetch(targetUrl + request.url, { method: request.method, headers, body });
      const content = await upstream.text();
      response.writeHead(upstream.status, { 'content-type': 'application/json' }).end(content);
    } catch {
      response.destroy();
    }
  });
  return cosigner;
}
