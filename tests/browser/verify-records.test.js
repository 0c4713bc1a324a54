import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readVectors } from '../web/verdicts.js';
import { useBrowser } from './support/crash-page.js';

const setUp = useBrowser();
const crashGames = readVectors('vectors/crash.json').games;

const toRecordFragment = (record) => `#record=${encodeURIComponent(JSON.stringify(record))}`;
const waitForStatus = (page, status) => page.locator(`.report[data-status=${status}]`).waitFor();

test('/verify gives every inspector case its verdict, and sends nothing', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(`${server.url}/verify`, { waitUntil: 'networkidle' });
  const requests = [];
  page.on('request', (request) => request.url().endsWith('icon.svg') || requests.push(request.url()));
  for (const { name, record, status, error, checks } of readVectors('vectors/inspector.json')) {
    // An array would be taken for a file of records.
    await page.locator('textarea').fill(JSON.stringify([record]));
    await page.getByRole('button', { name: 'Verify' }).dispatchEvent('click');
    const shown = await page.locator('.report').evaluate((report) => ({
      status: report.dataset.status,
      error: /\[(\w+)\]$/.exec(report.querySelector('[data-state=incomplete] p')?.textContent)?.[1],
      checks: [...report.querySelectorAll('li')].map((item) => [
        item.querySelector('h3').firstChild.data,
        item.dataset.state,
      ]),
    }));
    assert.deepEqual(
      { name, ...shown },
      { name, status: status ?? 'unreadable', error, checks: Object.entries(checks ?? {}) },
    );
  }
  assert.deepEqual(requests, []);
});

test('/verify takes a dropped file, and shows its derivation', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(`${server.url}/verify`);
  const [game] = readVectors('vectors/crash.json').games;
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], 'round.json'));
      return transfer;
    },
    `\ufeff${JSON.stringify(game, null, 2)}`,
  );
  await page.dispatchEvent('.intake', 'drop', { dataTransfer });
  assert.equal(
    await page.locator('[data-status=matches] .derivation dd').last().textContent(),
    String(game.result),
  );
});

test('a changed fragment is checked again, and an emptied one removes the verdict', async (t) => {
  const { server, page } = await setUp(t);
  const record = crashGames[2];
  await page.goto(`${server.url}/verify${toRecordFragment(record)}`);
  await waitForStatus(page, 'matches');
  await page.goto(`${server.url}/verify${toRecordFragment({ ...record, result: 99 })}`);
  await waitForStatus(page, 'mismatch');
  await page.goBack();
  await waitForStatus(page, 'matches');
  await page.evaluate(() => (location.hash = ''));
  await page.locator('.report').waitFor({ state: 'detached' });
});

test('a link to a record fills the form, and shows its result and the earlier games', async (t) => {
  const { server, page } = await setUp(t);
  const record = crashGames[2];
  await page.goto(`${server.url}/verify${toRecordFragment(record)}`);
  await page.getByRole('heading', { name: `Crash point ${record.result}×` }).waitFor();
  assert.equal(await page.getByLabel('Game hash').inputValue(), record.gameHash);
  assert.equal(await page.getByLabel('Salt').inputValue(), record.salt);
  assert.deepEqual(await page.locator('.earlier-games code').allTextContents(), [
    crashGames[1].gameHash,
    crashGames[0].gameHash,
  ]);
});

test('Verify after choosing a file keeps its verdict, also for a file too long to show', async (t) => {
  const { server, page } = await setUp(t);
  await page.goto(`${server.url}/verify`);
  const tampered = JSON.stringify({ ...crashGames[0], result: 99 });
  const files = [
    ['mismatch', Buffer.from(tampered + ' '.repeat(300_000))],
    ['matches', Buffer.from(`\ufeff${JSON.stringify(crashGames[0])}`, 'utf16le')],
  ];
  for (const [status, buffer] of files) {
    await page.locator('[type=file]').setInputFiles({ name: 'round.json', mimeType: 'text/plain', buffer });
    await waitForStatus(page, status);
    await page.getByRole('button', { name: 'Verify' }).click();
    await waitForStatus(page, status);
  }
  await page.locator('textarea').fill('');
  await page.getByRole('button', { name: 'Verify' }).click();
  await page.getByText('There is no record here.').waitFor();
});
