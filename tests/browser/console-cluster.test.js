import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setUpRealMoney } from './support/admin.js';
import { ConsolePage } from './support/console-page.js';
import { useBrowser } from './support/crash-page.js';

const setUp = useBrowser();

const createNode = (name, role, members) => ({
  name,
  role,
  version: '0.1.0',
  isCaughtUp: role === 'standby',
  appliedIndex: 90,
  lagEntries: 0,
  lastSeenMs: 100,
  ...members,
});

// The cluster's two responses are stubs. tests/main/cluster checks the real ones.
test('the console shows roles and lag, switches over, and works on a standby', async (t) => {
  const environment = await setUpRealMoney(setUp, t, { round: { betting_ms: 60_000 } });
  const { page, callAdmin } = environment;
  const cluster = {
    node: 'first',
    role: 'leader',
    epoch: 1,
    appliedIndex: 90,
    logFormat: 1,
    hasSynchronousStandby: false,
    error: null,
    nodes: [
      createNode('first', 'leader'),
      createNode('<b>second</b>', 'standby', { lagEntries: 17 }),
      createNode('third', 'standby', { lastSeenMs: 9000 }),
    ],
  };
  const status = await callAdmin('GET', 'status');
  await page.route('**/api/status', (route) =>
    route.fulfill({ json: { ...(cluster.role === 'leader' ? status : { version: '0.1.0' }), cluster } }),
  );
  await page.route('**/api/switchover', (route) => {
    cluster.role = 'standby';
    return route.fulfill({ json: { leader: 'second' } });
  });
  const listPages = () => page.getByRole('navigation').getByRole('link').allTextContents();

  const staff = await ConsolePage.open(environment);
  await staff.waitForText('No synchronous standby');
  await staff.followLink('Cluster');
  await page.getByRole('row', { name: '<b>second</b> Standby 17' }).waitFor();
  await page.getByRole('row', { name: 'third Not responding' }).waitFor();
  await staff.runAction('Switch over');
  await staff.waitForText('second is now the leader.');
  assert.deepEqual(await listPages(), ['Cluster']);
  assert.equal(await page.getByRole('button', { name: 'Switch over' }).count(), 0);

  cluster.error = 'no response within 2 s';
  await staff.waitForText(cluster.error);
  Object.assign(cluster, { role: 'leader', error: null, nodes: [createNode('first', 'leader')] });
  await staff.followLink('Live');
  await staff.waitForText('No node on standby');
});
