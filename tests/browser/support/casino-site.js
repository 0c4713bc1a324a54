import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * Serves an operator's page for the duration of a test, on another site than the game's 127.0.0.1.
 * The page frames `site.frameUrl`, if that is set.
 */
export async function startCasinoSite(t) {
  const site = { origin: '', frameUrl: null };
  const server = createServer((_, response) => {
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<!doctype html><title>Casino</title><style>iframe { width: 1000px; height: 620px }</style>
      ${site.frameUrl ? `<iframe src="${site.frameUrl}"></iframe>` : ''}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  site.origin = `http://localhost:${server.address().port}`;
  return site;
}
