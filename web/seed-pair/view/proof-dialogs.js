import { formatDateTime, formatNumber } from '../../text/format.js';
import { t } from '../../text/seed-pair-texts.js';
import { openProofDialog, createVerdictBox, getVerdictTitle, createDerivationList } from '../../ui/checks.js';
import { createInspectionList } from '../../ui/inspection-list.js';
import { createButton, downloadJsonLines, h } from '../../ui/dom.js';
import { createLocalPairFilter } from '../verification/local-history.js';
import { abbreviateCommitment } from '../verification/seed-pair-verifier.js';
import { createClientSeedText, describeRollOutcome } from './format.js';
import { openRotationDialog } from './seed-card.js';
/** @import { Roll } from '../../net/protocol.js' */
/** @import { SeedPairGame } from '../model/seed-pair-game.js' */
/** @import { SeedPairVerifier } from '../verification/seed-pair-verifier.js' */

/**
 * Shows the checks of a seed's list, and offers the list for download.
 * @param {string} commitment
 * @param {SeedPairVerifier} verifier
 */
export function openSeedDialog(commitment, verifier) {
  openProofDialog(t('seeds.named', { name: abbreviateCommitment(commitment) }), async () => {
    const { list, report, status, seedStatus } = await verifier.verifySeed(commitment);
    const description =
      status === 'mismatch'
        ? t('failure.seed', { subject: abbreviateCommitment(commitment) })
        : t(`seeds.about.${seedStatus}`);
    const verdict = createVerdictBox(
      status,
      getVerdictTitle(status, seedStatus === 'revealed' ? undefined : t(`seeds.status.${seedStatus}`)),
      description,
    );
    if (!list) return [verdict];
    const downloadButton = createButton(
      t('seeds.download'),
      () => downloadJsonLines(`dice-${abbreviateCommitment(commitment)}.json`, [list]),
      'primary',
    );
    return [
      verdict,
      createDerivationList([
        [t('seeds.published', { dateTime: formatDateTime(list.publishedAt) }), commitment],
        [t('seeds.server'), list.serverSeed ?? '–'],
        [t('seeds.client'), createClientSeedText(list.clientSeed)],
        [t('seeds.rolls'), formatNumber(list.betCount)],
      ]),
      h('div', { class: 'buttons' }, downloadButton),
      report && list.bets.length > 0 && createInspectionList(report.checks),
    ];
  });
}

/**
 * Shows the checks and the derivation of one roll.
 * @param {Roll} roll
 * @param {SeedPairGame} game
 * @param {SeedPairVerifier} verifier
 */
export function openRollDialog(roll, game, verifier) {
  const { commitment, clientSeed, nonce, result, at } = roll.record;
  const openSeed = (/** @type {string} */ commitment) => openSeedDialog(commitment, verifier);
  const { close } = openProofDialog(
    t('rolls.rollTitle', { nonce, name: abbreviateCommitment(commitment) }),
    async () => {
      const live = commitment === game.seeds?.commitment;
      const serverSeed = live ? undefined : (await verifier.fetchSeedList(commitment))?.serverSeed;
      const { report, status } = await verifier.verifyRoll(roll, serverSeed);
      const title = getVerdictTitle(
        status,
        serverSeed ? undefined : t(live ? 'rolls.unrevealed' : 'rolls.seedLost'),
      );
      const verdict = createVerdictBox(
        status,
        title,
        `${game.definition.describeWager(roll)}. ${describeRollOutcome(roll, game.session.getCurrencyFormat())} ${formatDateTime(at)}`,
      );
      verdict.append(h('b', {}, game.definition.formatResult(result)));
      const reveal = () => {
        close();
        openRotationDialog(game, openSeed);
      };
      return [
        verdict,
        !createLocalPairFilter()(roll.record) && h('p', { class: 'error-message' }, t('rolls.foreign')),
        h(
          'div',
          { class: 'buttons' },
          live && createButton(t('seeds.reveal'), reveal, 'primary'),
          createButton(t('seeds.open'), () => openSeed(commitment)),
        ),
        report && createInspectionList(report.checks),
        createDerivationList([
          [t('seeds.commitment'), commitment],
          [t('seeds.server'), serverSeed ?? '–'],
          [t('seeds.client'), createClientSeedText(clientSeed)],
          ...(report?.working ?? []),
        ]),
      ];
    },
  );
}
