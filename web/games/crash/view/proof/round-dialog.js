import { toHundredths } from '../../../../base/decimal.js';
import { formatDateTime, formatMultiplier, formatNumber } from '../../../../text/format.js';
import { t } from '../../../../text/texts.js';
import {
  createCheckList,
  openProofDialog,
  createUncheckedBox,
  createVerdictBox,
  getVerdictTitle,
} from '../../../../ui/checks.js';
import { createButton, downloadJsonLines, h, createNewTabLink } from '../../../../ui/dom.js';
/** @import { Chain } from '../../../../net/protocol.js' */
/** @import { RoundVerification, RoundVerifier } from '../../verification/round-verifier.js' */

/**
 * Shows each check of a round, with the values that this browser computed.
 * @param {number} round
 * @param {RoundVerifier} verifier
 */
export function openRoundDialog(round, verifier) {
  openProofDialog(t('round.title', { round: formatNumber(round) }), async () => {
    const result = await verifier.verifyRound(round);
    if (!result) return [createUncheckedBox(t('round.unpublished'))];
    return createProofContent(result, verifier.monitor.trustStore.getChain(result.record.chainId));
  });
}

/** @param {RoundVerification} finding @param {Chain | undefined} chain */
function createProofContent({ record, checks, state }, chain) {
  const description = t(record.status === 'interrupted' ? 'round.aboutInterrupted' : 'round.about', {
    dateTime: formatDateTime(record.closedAt),
  });
  const verdict = createVerdictBox(state, getVerdictTitle(state), description);
  verdict.append(h('b', {}, formatMultiplier(toHundredths(record.result))));
  const steps = checks.map(({ name, state, derivation }) => ({
    state,
    title: t(`check.${name}`),
    text: t(
      state === 'mismatch'
        ? `failure.${name}`
        : state === 'not-provided' && name === 'ancestry'
          ? 'check.ancestry.far'
          : `check.${name}.about`,
    ),
    derivation: derivation.map(([key, value]) => /** @type {[string, string | number]} */ ([t(key), value])),
  }));
  // The co-signer's key is in the chain's commitment.
  const evidence = chain?.cosigner ? { record, chain } : record;
  const verifierLink = createNewTabLink(
    `verify#record=${encodeURIComponent(JSON.stringify(evidence))}`,
    t('round.openVerifier'),
    'button',
  );
  const downloadButton = createButton(t('round.download'), () =>
    downloadJsonLines(`round-${record.round}.json`, [evidence]),
  );
  return [verdict, createCheckList(steps), h('div', { class: 'buttons' }, verifierLink, downloadButton)];
}
