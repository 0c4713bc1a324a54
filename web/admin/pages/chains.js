import { formatNumber, formatPercent } from '../../text/format.js';
import { h } from '../../ui/dom.js';
import { fetchResource } from '../api-client.js';
import { createBadge, createCard, createTextTable } from '../components.js';
import { formatTime } from '../format.js';

/**
 * @typedef {Record<'length' | 'played' | 'linksLeft' | 'houseEdge' | 'committedAt', number> &
 *   {chainId: string, terminatingHash: string, salt: string | null, retirement: {reason: string} | null,
 *   cosigner?: {publicKey: string, url: string},
 *   saltSource: {round?: number, description?: string, drawnByServer?: boolean}}} Chain
 */

/** @param {Chain} chain @param {Chain | undefined} activeChain */
function createStateBadge(chain, activeChain) {
  if (chain.retirement) return createBadge(`Retired: ${chain.retirement.reason}`, 'danger');
  if (chain.linksLeft === 0) return createBadge('Finished');
  if (chain.salt == null) return createBadge('Waiting for its salt', 'warning');
  return chain === activeChain ? createBadge('In play', 'success') : createBadge('Queued');
}

/** @param {Chain['saltSource']} source */
const describeSaltSource = ({ round, description, drawnByServer }) =>
  round
    ? `drand round ${round}`
    : (description ?? (drawnByServer ? 'Drawn by the server' : 'Chosen by the operator'));

/** @type {import('../page.js').Page} */
export async function renderChainsPage() {
  /** @type {{chains: Chain[]}} */
  const { chains } = await fetchResource('chains');
  const activeChain = chains.find((chain) => chain.linksLeft > 0);
  const rows = chains
    .toReversed()
    .map((chain) => [
      h('code', { title: chain.terminatingHash }, chain.chainId),
      createStateBadge(chain, activeChain),
      h('progress', { max: chain.length, value: chain.played, 'aria-label': 'Played' }),
      `${formatNumber(chain.linksLeft)} of ${formatNumber(chain.length)}`,
      formatPercent(chain.houseEdge),
      describeSaltSource(chain.saltSource),
      chain.cosigner ? h('span', { title: chain.cosigner.publicKey }, chain.cosigner.url) : 'None',
      formatTime(chain.committedAt),
    ]);
  const headings = [
    'Chain',
    'State',
    'Played',
    'Links left',
    'House edge',
    'Salt',
    'Co-signer',
    'Committed (UTC)',
  ];
  return [
    createCard('Chains', [], createTextTable(headings, rows, 'There is no chain.')),
    h('p', { class: 'hint' }, 'The server commits to the next chain by itself before the last one runs out.'),
  ];
}
