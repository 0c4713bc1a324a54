// A minimal operator site in plain Node.js: it signs a launch token and embeds the game in a frame.
//
//   node examples/site.mjs --key token.key [--game http://127.0.0.1:8080] [--port 3000]
//
// It has no login: every visitor is the player named by --player. It therefore listens on loopback only.

import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';

const { values: options } = parseArgs({
  options: {
    key: { type: 'string', default: 'token.key' },
    game: { type: 'string', default: 'http://127.0.0.1:8080' },
    port: { type: 'string', default: '3000' },
    player: { type: 'string', default: 'alice' },
    currency: { type: 'string', default: 'EUR' },
  },
});
const key = readFileSync(options.key, 'utf8').trim();

function createLaunchToken(player, currency) {
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
  const now = Math.floor(Date.now() / 1000);
  const claims = { sub: player, currency, iat: now, exp: now + 120 };
  const signed = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode(claims)}`;
  return `${signed}.${createHmac('sha256', key).update(signed).digest('base64url')}`;
}

function renderPage() {
  const game = new URL(options.game);
  // A fragment reaches no server, so the token stays out of access logs.
  game.hash = `token=${createLaunchToken(options.player, options.currency)}`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Example casino</title>
<style>
  body { margin: 0; height: 100dvh; display: grid; grid-template-rows: auto 1fr; font-family: system-ui; }
  h1 { margin: 0.6rem 1rem; font-size: 1.1rem; }
  iframe { width: 100%; height: 100%; border: 0; }
</style>
<h1>Example casino</h1>
<iframe title="Crash" src="${game}" allow="clipboard-write"></iframe>
</html>`;
}

const server = createServer((request, response) => {
  if (request.url !== '/') return response.writeHead(404).end();
  response.writeHead(200, { 'content-type': 'text/html; charset=utf-8', 'cache-control': 'no-store' });
  response.end(renderPage());
});
server.listen(Number(options.port), '127.0.0.1', () => {
  console.log(`Site at http://127.0.0.1:${server.address().port}`);
});
