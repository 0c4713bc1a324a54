// Fills the plain server's database with accounts and past bets, of which a third won.
//
//   node plain-history.mjs DIRECTORY ACCOUNTS BETS
import process from 'node:process';

import { openStore } from './plain-store.mjs';

const store = openStore(process.argv[2]);
const [accountCount, betCount] = process.argv.slice(3).map(Number);
store.runTransaction(() => {
  for (let id = 1; id <= accountCount; id++) store.addAccount(id);
  for (let index = 0; index < betCount; index++) {
    const account = ((index * 7919) % accountCount) + 1;
    const { betId } = store.placeBet({ round: Math.floor(index / 1000), account, slot: 0, stake: 100, target: 300 });
    if (index % 3 === 0) store.payBet({ betId, account }, 300);
  }
});
store.close();
