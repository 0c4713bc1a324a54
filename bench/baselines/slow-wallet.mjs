// A seamless wallet in memory that responds after a delay: node slow-wallet.mjs DELAY_MS BALANCE
// GET returns the number of open debits, and the net gain of all players.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const [delayMs, startingBalance] = process.argv.slice(2).map(Number);
const [balances, appliedIds, open] = [new Map(), new Set(), new Set()];
let gained = 0;

function applyCall({ transactionId, kind, playerId, amount, debitId }) {
  if (kind && !appliedIds.has(transactionId)) {
    appliedIds.add(transactionId);
    if (kind === 'debit') open.add(transactionId);
    else open.delete(debitId);
    const change = kind === 'debit' ? -amount : amount;
    balances.set(playerId, (balances.get(playerId) ?? startingBalance) + change);
    gained += change;
  }
  return { balance: balances.get(playerId) ?? startingBalance };
}

const server = createServer(async (request, response) => {
  const body = request.method === 'GET' ? { open: open.size, gained } : applyCall(await json(request));
  setTimeout(() => response.end(JSON.stringify(body)), delayMs);
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 1024 }, () => {
  console.log(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }));
});
