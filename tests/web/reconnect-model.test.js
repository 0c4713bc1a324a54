// Runs the page's real model against a model of the server, and cuts the connection at every message.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Autoplay } from '../../web/games/crash/model/autoplay.js';
import { CrashGame } from '../../web/games/crash/model/crash-game.js';
import { Session } from '../../web/net/session.js';
import { SessionStatistics } from '../../web/shell/session-statistics.js';
import { FakeBrowser } from './support/fake-browser.js';
import { ModelServer, STARTING_BALANCE } from './support/model-server.js';
import { createRandom, Scheduler } from './support/scheduler.js';

const SEED_COUNT = Number(process.env.MODEL_SEEDS ?? 5);
const AUTOPLAY_ROUNDS = 3;
/** The player presses buttons until `PLAY_MS`. By `END_MS` every bet has long ended. */
const PLAY_MS = 12_000;
const END_MS = 75_000;
/** From within one betting phase to several rounds. */
const OUTAGES_MS = [100, 3000, 10_000];

function loadPage() {
  const session = new Session();
  const statistics = new SessionStatistics(session);
  const game = new CrashGame(session, statistics);
  const page = { session, statistics, game, endedBets: [], displayedBets: [] };
  game.betStore.on('ended', (bet) => page.endedBets.push(bet));
  for (const slot of game.slots) {
    slot.on('opened', (bet) => (page.displayedBets[slot.index] = bet));
    slot.on('ended', (bet) => (page.displayedBets[slot.index] = bet));
  }
  session.start();
  return page;
}

/** Slot 0 runs autoplay. Slot 1 gets random presses: bets with and without a target, cancels, cash-outs. */
function playRandomly(scheduler, random, getPage) {
  const createOrder = () => ({
    stake: 100 * Math.ceil(random() * 9),
    autoCashout: random() < 0.6 ? 1.5 : null,
  });
  const stopConditions = { rounds: AUTOPLAY_ROUNDS, loss: null, profit: null, singleWin: null };
  const autoplay = new Autoplay(createOrder(), stopConditions);
  let hasStartedAutoplay = false;
  function pressButton() {
    const [autoplaySlot, slot] = getPage().game.slots;
    if (!hasStartedAutoplay && getPage().session.canBet) {
      hasStartedAutoplay = true;
      autoplaySlot.startAutoplay(autoplay);
    }
    if (scheduler.now < PLAY_MS) {
      if (slot.state === 'bet' || slot.state === 'queue') slot.placeOrder(createOrder());
      else if (slot.state === 'cancel' && random() < 0.25) slot.cancelBet();
      else if (random() < 0.4) slot.cashOut();
    } else if (hasStartedAutoplay) return;
    scheduler.schedule('player', 100 + random() * 800, pressButton);
  }
  scheduler.schedule('player', 800, pressButton);
  return autoplay;
}

/** `cuts` holds message indexes. With `reloads`, each cut also replaces the page. */
async function simulate(t, { seed, cuts = [], outageMs, reloads = false }) {
  const [random, scheduler] = [createRandom(seed), new Scheduler()];
  const crashPoints = Array.from({ length: 5 }, () => Math.floor(100 + random() * 130) / 100);
  const detectionMs = seed % 3 === 2 ? 1500 : 0;
  const server = new ModelServer(scheduler, crashPoints);
  const browser = new FakeBrowser(scheduler, server, createRandom(seed + 1000));
  t.mock.method(Math, 'random', createRandom(seed + 2000));
  t.mock.method(console, 'warn', () => {});
  browser.installGlobals();
  try {
    let page = loadPage();
    const autoplay = playRandomly(scheduler, random, () => page);
    browser.onMessage = (index) => {
      if (!cuts.includes(index)) return;
      browser.cutNetwork(outageMs, detectionMs);
      if (!reloads) return;
      scheduler.cancelAll('page');
      page = loadPage();
    };
    await scheduler.runUntil(PLAY_MS);
    const { messageCount } = browser;
    await scheduler.runUntil(END_MS);
    return { server, page, autoplay, messageCount };
  } finally {
    browser.restoreGlobals();
    t.mock.reset();
  }
}

const getOutcome = (bet) => bet && [bet.betId, bet.open, bet.cancelled, bet.by, bet.multiplier, bet.payout];

function assertTotalsMatch({ server, page }, label) {
  assert.equal(page.session.account.balance, server.balance, `balance, ${label}`);
  assert.equal(page.statistics.netPosition, server.balance - STARTING_BALANCE, `net position, ${label}`);
  assert.deepEqual(page.statistics.openBetKeys, [], `open bets, ${label}`);
  for (const slot of page.game.slots) assert.equal(slot.isActive, false, `slot ${slot.index}, ${label}`);
}

function assertOutcomesMatch({ server, page, autoplay }, label) {
  const reported = page.endedBets.toSorted((a, b) => a.betId - b.betId);
  assert.deepEqual(reported.map(getOutcome), server.bets.map(getOutcome), `outcomes, ${label}`);
  for (const slot of [0, 1]) {
    const lastBet = server.bets.findLast((bet) => bet.slot === slot);
    assert.deepEqual(getOutcome(page.displayedBets[slot]), getOutcome(lastBet), `panel ${slot}, ${label}`);
  }
  const played = server.bets.filter((bet) => bet.slot === 0 && !bet.cancelled);
  const profit = played.reduce((sum, bet) => sum + bet.payout - bet.stake, 0);
  assert.deepEqual([played.length, autoplay.net], [AUTOPLAY_ROUNDS, profit], `autoplay, ${label}`);
}

/** Cuts at each message in turn. Every second run cuts again a few messages later, during the recovery. */
async function cutAtEveryMessage(t, reloads, assertResult) {
  let runCount = 0;
  for (let seed = 0; seed < SEED_COUNT; seed++) {
    const { server, messageCount } = await simulate(t, { seed });
    assert.ok(server.bets.length > AUTOPLAY_ROUNDS && messageCount > 20, `seed ${seed} plays too little`);
    for (let index = 0; index < messageCount; index++) {
      for (const outageMs of OUTAGES_MS) {
        const cuts = ++runCount % 2 ? [index] : [index, index + 1 + (runCount % 9)];
        const scenario = { seed, cuts, outageMs, reloads };
        assertResult(await simulate(t, scenario), JSON.stringify(scenario));
      }
    }
  }
  t.diagnostic(`${runCount} runs`);
}

test('after a disconnect at any message, the page has the server’s outcomes and autoplay finishes', (t) =>
  cutAtEveryMessage(t, false, (result, label) => {
    assertTotalsMatch(result, label);
    assertOutcomesMatch(result, label);
  }));

test('after a reload at any message, the balance and the net position are the server’s', (t) =>
  cutAtEveryMessage(t, true, assertTotalsMatch));
