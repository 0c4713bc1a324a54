import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseDecimal, computePayout } from '../../web/base/decimal.js';
import { Autoplay } from '../../web/games/crash/model/autoplay.js';
import { FlightClock } from '../../web/games/crash/model/flight-clock.js';
import { parseOrder } from '../../web/games/crash/model/order.js';
import { RequestTracker } from '../../web/net/request-tracker.js';
import { getStakePresets } from '../../web/shell/stakes.js';
import { CurrencyFormat } from '../../web/text/format.js';

test('amounts are read with a comma or a point, and never rounded or guessed', () => {
  const cases = [
    ['1,5', 2, 150],
    ['1.50', 2, 150],
    [' ,5 ', 2, 50],
    ['7.', 0, 7],
    ['0,00000001', 8, 1],
    ['１２', 0, 12],
    ['1,234.50', 2, 123450],
    ['1.234,5', 2, 123450],
    ['1 234,50', 2, 123450],
    ['1.000.000', 0, 1000000],
    ['1,000', 2, 'tooPrecise'],
    ['1.5', 0, 'tooPrecise'],
    ['', 2, 'notNumber'],
    ['.', 2, 'notNumber'],
    ['-1', 2, 'notNumber'],
    ['1e3', 2, 'notNumber'],
    ['1,2,3', 2, 'notNumber'],
    ['9007199254740992', 0, 'notNumber'],
  ];
  for (const [text, decimals, units] of cases) assert.equal(parseDecimal(text, decimals), units, text);
});

test('amounts are exact up to the largest, in any number of decimals', () => {
  const maximum = Number.MAX_SAFE_INTEGER;
  assert.equal(new CurrencyFormat('BTC', 8).formatAmount(maximum), '90,071,992.54740991');
  assert.equal(new CurrencyFormat('JPY', 0).formatSigned(-1200), '−1,200');
  for (let decimals = 0; decimals <= 8; decimals++) {
    const currencyFormat = new CurrencyFormat('X', decimals);
    for (const units of [1, 1000, 123456789, maximum])
      assert.equal(currencyFormat.parse(currencyFormat.formatInput(units)), units);
  }
  assert.equal(computePayout(100, 115), 115);
});

test('an order is validated before it is sent', () => {
  const limits = { decimals: 2, minStake: 10, maxStake: 100000, maxPayout: 1000000 };
  const parse = (stake, target) =>
    parseOrder(
      { stake, target },
      { maxMultiplier: 10000, currencies: { EUR: limits } },
      new CurrencyFormat('EUR', 2),
    );
  assert.deepEqual(parse('2,50', '1,15x'), { stake: 250, autoCashout: 1.15 });
  assert.throws(() => parse('0.09', null), /lowest stake is 0.10/);
  assert.throws(() => parse('1000.01', null), /highest stake/);
  assert.throws(() => parse('1', '1'), /from 1.01×/);
  assert.throws(() => parse('0.99', '1.01'), /win nothing/);
  assert.deepEqual(getStakePresets(limits), [100, 500, 2000, 10000]);
  assert.deepEqual(getStakePresets({ decimals: 0, minStake: 25, maxStake: 50 }), [25]);
});

test('autoplay stops at each of its limits, and never passes the loss limit', () => {
  const runUntilStopped = (conditions, payouts) => {
    const autoplay = new Autoplay(
      { stake: 100 },
      { rounds: 4, loss: null, profit: null, singleWin: null, ...conditions },
    );
    while (!autoplay.stopReason) autoplay.recordBet({ stake: 100, payout: payouts[autoplay.playedRounds] });
    return [autoplay.stopReason, autoplay.playedRounds];
  };
  assert.deepEqual(runUntilStopped({}, [0, 0, 0, 0]), ['rounds', 4]);
  assert.deepEqual(runUntilStopped({ loss: 250 }, [0, 0, 0, 0]), ['loss', 2]);
  assert.deepEqual(runUntilStopped({ profit: 100 }, [0, 200, 200, 200]), ['profit', 3]);
  assert.deepEqual(runUntilStopped({ singleWin: 500 }, [499, 500, 0, 0]), ['singleWin', 2]);
});

test('the flight clock ignores late ticks, and stops when ticks stop', () => {
  const clock = new FlightClock();
  clock.sync(0, 1040, 250);
  clock.sync(250, 1270, 250);
  clock.sync(500, 1700, 250);
  assert.equal(clock.elapsedMs(1720), 700);
  assert.ok(!clock.isStalled(1720));
  assert.equal(clock.elapsedMs(9000), clock.elapsedMs(3000));
  assert.ok(clock.isStalled(3000));
});

test('a request is repeated under one id until its response is final', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const sent = [];
  const requests = new RequestTracker((message) => sent.push(message) > 0);
  const response = requests.sendRequest({ type: 'cashout', round: 1, slot: 0 });
  const { id } = sent[0];
  t.mock.timers.tick(3000);
  requests.handleResponse({ type: 'error', id, code: 'retry' });
  t.mock.timers.tick(1000);
  assert.equal(requests.handleResponse({ type: 'cashedOut', id }), true, 'the response may be a replay');
  t.mock.timers.tick(60_000);
  assert.deepEqual(sent, Array(3).fill({ type: 'cashout', round: 1, slot: 0, id }));
  assert.equal((await response).type, 'cashedOut');
});
