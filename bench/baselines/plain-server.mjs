// The plain server: Node, ws and better-sqlite3, with crash-server's messages. Each bet and cash-out is one
// synced commit, and nothing is broadcast per bet. It does less than crash-server: it has a fixed
// endpoint and no signatures, table, pings, cancellations or recovery.
//
//   node plain-server.mjs DIRECTORY BETTING_MS ENDPOINT_IN_HUNDREDTHS
import { Buffer } from 'node:buffer';
import { performance } from 'node:perf_hooks';
import process from 'node:process';
import { clearInterval, setInterval, setTimeout } from 'node:timers';

import { WebSocketServer } from 'ws';

import { openStore } from './plain-store.mjs';

const store = openStore(process.argv[2]);
const [bettingMs, endpoint] = process.argv.slice(3).map(Number);
const rules = { growthPerSecond: 0.06, maxMultiplier: 10_000 };
const getMultiplierAt = (ms) => Math.floor(100 * Math.exp((rules.growthPerSecond * ms) / 1000));
const getFirstTimeAt = (hundredths) => Math.ceil((Math.log(hundredths / 100) * 1000) / rules.growthPerSecond);

const server = new WebSocketServer({ host: '127.0.0.1', port: 0, backlog: 16_384 });
const socketsByAccount = new Map();
/** Open bets, by account and slot. */
const bets = new Map();
/** The sockets of each tick interval. */
const feeds = new Map([100, 250].map((tickMs) => [tickMs, new Set()]));
let [round, phase, phaseStartedAt] = [0, 'closed', 0];

const getElapsedMs = () => Math.floor(performance.now() - phaseStartedAt);
const send = (socket, message) => socket?.send(JSON.stringify(message));

function broadcast(message, sockets = server.clients) {
  const bytes = Buffer.from(JSON.stringify(message));
  for (const socket of sockets) socket.send(bytes, { binary: false });
}

function rejectIf(condition, code) {
  if (condition) throw new Error(code);
}

function cashOutBet(bet, by, ms, hundredths) {
  const { betId, slot, stake } = bet;
  const payout = Math.floor((stake * hundredths) / 100);
  const balance = store.payBet(bet, payout);
  bets.delete(bet.key);
  const entry = `round=${round} bet=${betId} cashout=${by} ms=${ms} multiplier=${hundredths} payout=${payout}`;
  return { type: 'cashedOut', betId, round, slot, multiplier: hundredths / 100, payout, balance, by, receipt: { entry } };
}

const handlers = {
  auth(socket, { token }) {
    const account = store.signIn(token);
    rejectIf(!account, 'bad_token');
    socket.account = account.id;
    socketsByAccount.set(account.id, socket);
    return { type: 'welcome', playerId: `${account.id}`, currency: 'PLAY', balance: account.balance, token };
  },
  bet({ account }, { slot, stake, autoCashout }) {
    const key = account * 2 + slot;
    rejectIf(phase !== 'waiting', 'betting_closed');
    rejectIf(bets.has(key), 'slot_taken');
    const bet = { key, round, account, slot, stake, target: autoCashout ? Math.round(autoCashout * 100) : null };
    const { betId, balance } = store.runTransaction(() => store.placeBet(bet));
    bets.set(key, { ...bet, betId });
    return { type: 'betAccepted', betId, round, slot, stake, autoCashout, balance };
  },
  cashout({ account }, { slot }) {
    const [bet, ms] = [bets.get(account * 2 + slot), getElapsedMs()];
    const hundredths = getMultiplierAt(ms);
    rejectIf(phase !== 'flying' || hundredths > endpoint, 'too_late');
    rejectIf(!bet, 'no_bet');
    rejectIf(hundredths < 101, 'too_early');
    rejectIf(bet.target && bet.target <= hundredths, 'already_settled');
    return store.runTransaction(() => cashOutBet(bet, 'player', ms, hundredths));
  },
};

/** All bets that are due share one commit. */
function payTargets(maxHundredths) {
  const dueBets = [...bets.values()].filter((bet) => bet.target && bet.target <= maxHundredths);
  const responses = store.runTransaction(() => dueBets.map((bet) => cashOutBet(bet, 'auto', getFirstTimeAt(bet.target), bet.target)));
  dueBets.forEach((bet, index) => send(socketsByAccount.get(bet.account), responses[index]));
}

function enterPhase(next, message) {
  [phase, phaseStartedAt] = [next, performance.now()];
  broadcast(message);
}

function openBets() {
  round += 1;
  enterPhase('waiting', { type: 'waiting', round, startsInMs: bettingMs });
  setTimeout(startFlight, bettingMs);
}

function startFlight() {
  enterPhase('flying', { type: 'started', round });
  const broadcastTick = (sockets) => {
    const elapsedMs = getElapsedMs();
    const hundredths = Math.min(getMultiplierAt(elapsedMs), endpoint);
    broadcast({ type: 'tick', round, elapsedMs, multiplier: hundredths / 100 }, sockets);
  };
  const timers = [...feeds].map(([tickMs, sockets]) => setInterval(broadcastTick, tickMs, sockets));
  const targets = new Set([...bets.values()].map((bet) => bet.target));
  for (const target of targets) {
    if (target && target <= endpoint) setTimeout(payTargets, getFirstTimeAt(target) - getElapsedMs(), target);
  }
  const flightMs = getFirstTimeAt(endpoint + 1);
  setTimeout(() => {
    timers.forEach(clearInterval);
    payTargets(endpoint);
    bets.clear();
    enterPhase('closed', { type: 'closed', record: { round, result: endpoint / 100, flightMs } });
    setTimeout(openBets, 2000);
  }, flightMs - getElapsedMs());
}

server.on('connection', (socket, request) => {
  const feed = feeds.get(request.url.endsWith('tickMs=250') ? 250 : 100).add(socket);
  socket.on('error', () => socket.terminate());
  socket.on('close', () => feed.delete(socket));
  socket.on('message', (text) => {
    const message = JSON.parse(text);
    try {
      send(socket, { ...handlers[message.type](socket, message), id: message.id });
    } catch (error) {
      send(socket, { type: 'error', id: message.id, code: error.message });
    }
  });
  const startsInMs = phase === 'waiting' ? Math.max(0, bettingMs - getElapsedMs()) : null;
  send(socket, { type: 'hello', phase, round, rules, startsInMs });
});
server.on('listening', () => {
  openBets();
  process.stdout.write(`{"url":"http://127.0.0.1:${server.address().port}"}\n`);
});
