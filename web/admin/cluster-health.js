import { h } from '../ui/dom.js';
import { createBadge } from './components.js';
/** @import { Cluster, ClusterNode } from './api-client.js' */

/** The server chooses no successor that has been silent for longer. */
const MAX_SILENCE_MS = 2000;

/** @param {ClusterNode} node */
export const isSilent = (node) => node.lastSeenMs > MAX_SILENCE_MS;

/** @param {ClusterNode} node */
export const isReadyStandby = (node) => node.role === 'standby' && node.isCaughtUp && !isSilent(node);

/** @param {string} title @param {string} detail */
const createWarning = (title, detail) => h('p', { class: 'state' }, createBadge(title, 'danger'), detail);

/** @param {Cluster | null} cluster */
export function renderClusterWarnings(cluster) {
  if (!cluster) return [];
  // The other members come from PostgreSQL, and may be out of date.
  if (cluster.error) return [createWarning('Cluster error', cluster.error)];
  return [
    !cluster.hasSynchronousStandby &&
      createWarning(
        'No synchronous standby',
        'If PostgreSQL’s machine is lost, commits may be lost with it.',
      ),
    !cluster.nodes.some(isReadyStandby) &&
      createWarning('No node on standby', 'If the leader fails, no other node can take over at once.'),
  ];
}
