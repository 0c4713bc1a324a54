// A guest that bets 1.00 a round, cashes out at 1.50x, and keeps its receipts.
//
//   node examples/bot.mjs [URL] [ROUNDS] > receipts.jsonl
//   crash-server audit URL --receipts receipts.jsonl
//
// It needs Node.js 26. It does not reconnect: if the connection closes early, it prints an error and exits
// with status 1.

const [address = 'http://127.0.0.1:8080', rounds = '5'] = process.argv.slice(2);
const url = address.replace(/\/+$/, '');
if (!/^[1-9]\d*$/.test(rounds)) throw new Error(`ROUNDS must be a positive integer, got ${rounds}`);

const response = await fetch(`${url}/api/guests`, { method: 'POST' });
const guest = await response.json();
if (!response.ok) throw new Error(guest.message);

const socket = new WebSocket(`${url.replace(/^http/, 'ws')}/ws?tickMs=1000`);
let roundsLeft = Number(rounds);
let balance = guest.balance;
let betRound = null;

const sendMessage = (message) => socket.send(JSON.stringify(message));
// A repeated request with the same id has no effect, so it is safe to bet on every announcement.
const placeBet = (round) =>
  sendMessage({ type: 'bet', id: 'bet', round, slot: 0, stake: 100, autoCashout: 1.5 });

socket.onclose = socket.onerror = () => {
  if (roundsLeft === 0) return;
  console.error(`the connection ended; rounds left to play: ${roundsLeft}`);
  process.exit(1);
};

socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  if (message.receipt) console.log(JSON.stringify(message.receipt));
  balance = message.balance ?? balance;
  switch (message.type) {
    case 'hello':
      sendMessage({ type: 'auth', token: guest.token });
      if (message.phase === 'waiting') placeBet(message.round);
      break;
    case 'waiting':
      placeBet(message.round);
      break;
    case 'betAccepted':
      betRound = message.round;
      break;
    case 'closed':
      if (message.record.round !== betRound) break;
      console.error(`round ${betRound} ended at ${message.record.result}x; balance ${balance}`);
      if (--roundsLeft === 0) socket.close();
      break;
    case 'error':
      console.error(`${message.code}: ${message.message}`);
      break;
  }
};
