// The plain server's storage: tables with primary keys only, and a synced commit per action.
import { join } from 'node:path';

import Database from 'better-sqlite3';

import { computeLink as sha256 } from './gfs.mjs';

export function openStore(directory) {
  const db = new Database(join(directory, 'plain.sqlite'));
  db.pragma('journal_mode = WAL');
  db.pragma('synchronous = FULL');
  db.exec(`
    CREATE TABLE IF NOT EXISTS accounts (id INTEGER PRIMARY KEY, balance INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, account INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS bets (id INTEGER PRIMARY KEY, round, account, slot, stake, target, payout);
    CREATE TABLE IF NOT EXISTS ledger (id INTEGER PRIMARY KEY, at, account, amount, bet);`);
  const insertAccount = db.prepare('INSERT INTO accounts VALUES (?, 1000000)');
  const insertToken = db.prepare('INSERT INTO tokens VALUES (?, ?)');
  const selectByToken = db.prepare('SELECT id, balance FROM tokens JOIN accounts ON id = account WHERE hash = ?');
  const updateBalance = db.prepare('UPDATE accounts SET balance = balance + ? WHERE id = ? RETURNING balance').pluck();
  const insertEntry = db.prepare('INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?)');
  const insertBet = db.prepare('INSERT INTO bets VALUES (NULL, ?, ?, ?, ?, ?, NULL)');
  const settleBet = db.prepare('UPDATE bets SET payout = ? WHERE id = ?');

  function applyMovement(account, amount, betId) {
    insertEntry.run(Date.now(), account, amount, betId);
    const balance = updateBalance.get(amount, account);
    if (balance < 0) throw new Error('insufficient_funds');
    return balance;
  }

  return {
    close: () => db.close(),
    runTransaction: db.transaction((work) => work()),
    signIn: (token) => selectByToken.get(sha256(token)),
    addAccount(id) {
      insertAccount.run(id);
      insertToken.run(sha256(`token-${id}`), id);
    },
    placeBet({ round, account, slot, stake, target }) {
      const betId = insertBet.run(round, account, slot, stake, target).lastInsertRowid;
      return { betId, balance: applyMovement(account, -stake, betId) };
    },
    payBet({ betId, account }, payout) {
      settleBet.run(payout, betId);
      return applyMovement(account, payout, betId);
    },
  };
}
