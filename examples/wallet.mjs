// A seamless wallet that implements docs/wallet.md in plain Node.js.
//
//   node examples/wallet.mjs --key wallet.key --journal wallet.jsonl [--port 9000]
//
// Each applied call is appended to the journal and synced before the response. Nothing is awaited between
// validation and the append, so calls cannot interleave. With a database, use a transaction.

import { createHmac, timingSafeEqual } from 'node:crypto';
import { appendFileSync, fsyncSync, ftruncateSync, openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { isDeepStrictEqual, parseArgs } from 'node:util';

const MAX_AGE_MS = 300_000;
const MAX_BODY_BYTES = 4096;

const { values: options } = parseArgs({
  options: {
    key: { type: 'string', default: 'wallet.key' },
    journal: { type: 'string', default: 'wallet.jsonl' },
    port: { type: 'string', default: '9000' },
  },
});
const key = readFileSync(options.key, 'utf8').trim();

/** A real wallet has its platform's players. This one has two, with 1,000.00 each. */
const balances = new Map([
  ['EUR alice', 100_000],
  ['EUR bob', 100_000],
]);
const appliedCalls = new Map();
/** The ids of debits that were credited or rolled back, including debits not yet received. */
const closedDebitIds = new Set();

const getAccountKey = (call) => `${call.currency} ${call.playerId}`;

function applyCall({ call, change }) {
  appliedCalls.set(call.transactionId, call);
  if (call.kind !== 'debit') closedDebitIds.add(call.debitId);
  balances.set(getAccountKey(call), balances.get(getAccountKey(call)) + change);
}

const journal = openSync(options.journal, 'a+', 0o600);
const stored = readFileSync(journal);
// An incomplete last line was never acknowledged, so it is discarded.
const completeLines = stored.subarray(0, stored.lastIndexOf('\n') + 1);
ftruncateSync(journal, completeLines.length);
for (const line of completeLines.toString().split('\n').slice(0, -1)) applyCall(JSON.parse(line));

/** Returns the balance change of a new call, or the error code that rejects it. */
function validateCall(call) {
  if (!Number.isSafeInteger(call.amount) || call.amount < 0) return 'refused';
  if (call.kind === 'debit') {
    if (closedDebitIds.has(call.transactionId)) return 'rolled_back';
    return call.amount <= balances.get(getAccountKey(call)) ? -call.amount : 'insufficient_funds';
  }
  const debit = appliedCalls.get(call.debitId);
  if (debit && getAccountKey(debit) !== getAccountKey(call)) return 'refused';
  if (closedDebitIds.has(call.debitId)) return 'refused';
  if (call.kind === 'rollback') return debit?.amount ?? 0;
  return debit ? call.amount : 'not_found';
}

function handleCall(name, call) {
  if (!balances.has(getAccountKey(call))) return [404, { code: 'unknown_player' }];
  if (appliedCalls.has(call.transactionId)) {
    if (!isDeepStrictEqual(appliedCalls.get(call.transactionId), call)) return [409, { code: 'id_reused' }];
  } else if (name !== 'balance') {
    const change = name === call.kind ? validateCall(call) : 'refused';
    if (typeof change === 'string') return [409, { code: change }];
    // An I/O error here ends the process, because only a restart can tell whether the line was stored.
    appendFileSync(journal, `${JSON.stringify({ call, change })}\n`);
    fsyncSync(journal);
    applyCall({ call, change });
  }
  return [200, { balance: balances.get(getAccountKey(call)) }];
}

function isSigned({ url, headers }, body) {
  const timestamp = headers['x-timestamp'];
  const expected = createHmac('sha256', key).update(`${timestamp}\n${url}\n`).update(body).digest();
  const received = Buffer.from(headers['x-signature'] ?? '', 'hex');
  const isRecent = Math.abs(Date.now() - Number(timestamp)) <= MAX_AGE_MS;
  return isRecent && received.length === expected.length && timingSafeEqual(received, expected);
}

function routeRequest(request, body) {
  const [, name] = /^\/(balance|debit|credit|rollback)$/.exec(request.url) ?? [];
  if (!name) return [404, {}];
  if (!isSigned(request, body)) return [401, { code: 'bad_signature' }];
  let call;
  try {
    call = { ...JSON.parse(body) };
  } catch {
    return [400, {}];
  }
  return handleCall(name, call);
}

const server = createServer((request, response) => {
  let body = Buffer.alloc(0);
  request.on('data', (chunk) => {
    body = Buffer.concat([body, chunk]);
    if (body.length > MAX_BODY_BYTES) request.destroy();
  });
  request.on('end', () => {
    const [status, reply] = routeRequest(request, body);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
});
server.listen(Number(options.port), '127.0.0.1', () => {
  console.log(`Wallet at http://127.0.0.1:${server.address().port}`);
});
