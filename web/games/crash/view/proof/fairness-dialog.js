import { formatDateTime, formatNumber, formatPercent } from '../../../../text/format.js';
import { t, translateOr } from '../../../../text/texts.js';
import { createUncheckedBox, createVerdictBox, createDerivationList } from '../../../../ui/checks.js';
import { openDialog } from '../../../../ui/dialog.js';
import { createButton, downloadJsonLines, h, setText } from '../../../../ui/dom.js';
import { getAnchor } from '../../verification/chain-anchors.js';
import { loadAllReceipts } from '../../../../verification/receipt-store.js';
/** @import { PinnedChain } from '../../../../verification/trust-store.js' */
/** @import { Failure } from '../../../../verification/fairness-monitor.js' */
/** @import { RoundVerifier } from '../../verification/round-verifier.js' */

const NON_ROUND_FAILURES = ['chain', 'notice', 'roll', 'rotation', 'seed', 'lostSeed'];

/** @param {Failure} failure */
export function describeFailure({ name, subject }) {
  const failure = t(`failure.${name}`, { subject });
  return NON_ROUND_FAILURES.includes(name) ? failure : t('failure.inRound', { round: subject, failure });
}

/**
 * Shows the results of this browser's checks, and the evidence that it stores.
 * @param {RoundVerifier} verifier
 * @param {(round: number) => void} openRound
 */
export function openFairnessDialog(verifier, openRound) {
  const { monitor, lastRecord } = verifier;
  const { trustStore, failures } = monitor;
  const chain = trustStore.getChain(lastRecord?.chainId) ?? trustStore.pins.chains[0];
  const receipts = loadAllReceipts();
  const receiptsButton = createButton(t('fair.receipts', { count: receipts.length }), () =>
    downloadJsonLines('receipts.jsonl', receipts),
  );
  receiptsButton.disabled = receipts.length === 0;

  const resetChecks = () => {
    monitor.reset();
    close();
  };
  const { close } = openDialog(
    t('fair.title'),
    createSummary(verifier),
    failures.length > 0 && createFailureSection(failures, resetChecks),
    h('p', { class: 'hint' }, t('fair.how')),
    h(
      'div',
      { class: 'buttons' },
      lastRecord && createButton(t('fair.lastRound'), () => openRound(lastRecord.round), 'primary'),
      receiptsButton,
    ),
    chain && createCommitmentSection(verifier, chain),
  );
}

/** @param {RoundVerifier} verifier */
function createSummary({ monitor: { failures, incompleteReason }, passedCount }) {
  if (failures.length > 0) return createVerdictBox('mismatch', t('round.failed'), t('fair.advice'));
  if (incompleteReason) return createUncheckedBox(t(`fair.${incompleteReason}`));
  if (passedCount === 0) return createVerdictBox('incomplete', t('fair.checking'), t('fair.noneYet'));
  return createVerdictBox(
    'matches',
    t('round.passed'),
    t('fair.count', { count: formatNumber(passedCount) }),
  );
}

/** @param {Failure[]} failures @param {() => void} resetChecks */
function createFailureSection(failures, resetChecks) {
  const downloadButton = createButton(t('fair.evidence'), () =>
    downloadJsonLines('evidence.jsonl', failures),
  );
  return h(
    'div',
    { class: 'stack' },
    h('ul', { class: 'failures' }, ...failures.map((failure) => h('li', {}, describeFailure(failure)))),
    h('div', { class: 'buttons' }, downloadButton, createButton(t('fair.reset'), resetChecks)),
  );
}

/** @param {PinnedChain[]} chains One sentence for each, unless none is co-signed. */
function describeCosigners(chains) {
  if (!chains.some((chain) => chain.cosigner)) return [];
  return chains.map(({ chainId, cosigner }, index) => {
    if (!cosigner) return t('fair.notCosigned', { chainId });
    const previousKey = chains[index - 1]?.cosigner?.publicKey ?? cosigner.publicKey;
    const text = t('fair.cosigned', { chainId, url: cosigner.url });
    return previousKey === cosigner.publicKey ? text : `${text} ${t('fair.otherCosigner')}`;
  });
}

/** @param {RoundVerifier} verifier @param {PinnedChain} chain */
function createCommitmentSection(verifier, chain) {
  const { chains, notices } = verifier.monitor.trustStore.pins;
  const retirements = chains.flatMap(({ chainId, retirement }) =>
    retirement
      ? t('fair.retired', {
          chainId,
          reason: translateOr(`retired.${retirement.reason}`, retirement.reason),
        }) + (retirement.sealedRound ? ` ${t('fair.voided', { round: retirement.sealedRound })}` : '')
      : [],
  );
  const newKeys = notices.flatMap(({ key, seal, fromRound }, index) => {
    if (index === 0 || key === notices[index - 1].key) return [];
    return t(seal.signer === key ? 'fair.unlinkedKey' : 'fair.newKey', { round: fromRound });
  });
  // The operator cannot select a co-signed chain by its results, whatever its own salt is.
  const source = chain.cosigner ? t('fair.cosignedHow') : translateOr(`salt.${chain.saltSource.kind}`, '');
  const traceButton = createButton(
    t('fair.trace', { links: formatNumber(getAnchor(chain).index) }),
    async () => {
      traceButton.disabled = true;
      const rooted = await verifier.traceChain(chain, (fraction) =>
        setText(traceButton, formatPercent(Math.floor(fraction * 100) / 100)),
      );
      setText(traceButton, t(rooted ? 'fair.traced' : 'round.failed'));
    },
  );
  return h(
    'section',
    { class: 'stack' },
    h('h3', {}, t('fair.pinnedSince', { dateTime: formatDateTime(chain.seenAt) })),
    createDerivationList([
      [t('step.commitment'), chain.terminatingHash],
      [t(chain.cosigner ? 'step.chainSalt' : 'step.salt'), chain.salt ?? '–'],
      [t('step.key'), notices.at(-1)?.key ?? '–'],
    ]),
    chain.cosigner &&
      createDerivationList([
        [t('step.cosigner'), chain.cosigner.url],
        [t('step.cosignerKey'), chain.cosigner.publicKey],
      ]),
    ...[source, ...describeCosigners(chains), ...retirements, ...newKeys].map((text) =>
      h('p', { class: 'hint' }, text),
    ),
    !getAnchor(chain).rooted && traceButton,
  );
}
