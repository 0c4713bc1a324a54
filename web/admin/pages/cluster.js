import { formatNumber } from '../../text/format.js';
import { createButton, h } from '../../ui/dom.js';
import { fetchStatus, sendRequest } from '../api-client.js';
import { renderClusterWarnings, isReadyStandby, isSilent } from '../cluster-health.js';
import { createBadge, createCard, createTextTable, createTiles } from '../components.js';
import { openConfirmation } from '../forms.js';
import { createPolledView } from '../polling.js';
/** @import { Cluster, ClusterNode } from '../api-client.js' */
/** @import { Reload } from '../page.js' */

const POLL_INTERVAL_MS = 1000;
/** The response comes after the current round. */
const SWITCHOVER_TIMEOUT_MS = 600_000;

/** @param {ClusterNode} node */
function createRoleBadge(node) {
  if (isSilent(node)) return createBadge('Not responding', 'danger');
  if (node.role === 'leader') return createBadge('Leader', 'success');
  return isReadyStandby(node) ? createBadge('Standby') : createBadge('Catching up', 'warning');
}

/** @param {Reload} reload */
const createSwitchoverButton = (reload) =>
  createButton('Switch over', () =>
    openConfirmation(
      'Switch over',
      'The open round is played to its end, and then the standby with the least lag becomes the leader. Players who are not behind a gateway reconnect.',
      async () => {
        const { leader } = await sendRequest('POST', 'switchover', undefined, SWITCHOVER_TIMEOUT_MS);
        await reload(`${leader} is now the leader.`);
      },
    ),
  );

/** @param {Cluster} cluster @param {Reload} reload */
function renderCluster(cluster, reload) {
  const isLeader = cluster.role === 'leader';
  const rows = cluster.nodes.map((node) => [
    h('bdi', {}, node.name),
    createRoleBadge(node),
    formatNumber(node.lagEntries),
    `${formatNumber(Math.floor(node.lastSeenMs / 1000))} s ago`,
    node.version,
  ]);
  return [
    ...renderClusterWarnings(cluster),
    createTiles([
      ['This node', cluster.node, isLeader ? 'The leader' : 'A standby. The other pages are on the leader'],
      ['Epoch', formatNumber(cluster.epoch), 'Rises with each change of leader'],
      ['Applied entry', formatNumber(cluster.appliedIndex), `Log format ${cluster.logFormat}`],
    ]),
    createCard(
      'Nodes',
      isLeader ? [createSwitchoverButton(reload)] : [],
      createTextTable(
        ['Node', 'Role', 'Lag in entries', 'Last report', 'Version'],
        rows,
        'No node has reported.',
      ),
    ),
  ];
}

/** @type {import('../page.js').Page} */
export async function renderClusterPage({ status, signal, reload }) {
  let wasStandby = status.cluster?.role === 'standby';
  async function loadCluster() {
    const { cluster } = await fetchStatus();
    // A new leader also has the other pages.
    if (wasStandby && cluster?.role === 'leader' && !signal.aborted) {
      wasStandby = false;
      reload();
    }
    return cluster;
  }
  const view = await createPolledView(
    loadCluster,
    (cluster) => (cluster ? renderCluster(cluster, reload) : []),
    {
      intervalMs: POLL_INTERVAL_MS,
      signal,
    },
  );
  return [view];
}
