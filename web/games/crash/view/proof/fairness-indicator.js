import { t } from '../../../../text/texts.js';
import { createButton, setChildren, h } from '../../../../ui/dom.js';
import { createIcon } from '../../../../ui/icons.js';
import { describeFailure, openFairnessDialog } from './fairness-dialog.js';
/** @import { Shell } from '../../../../shell/shell.js' */
/** @import { RoundVerifier } from '../../verification/round-verifier.js' */

const ICONS = /** @type {const} */ ({
  failed: 'warning',
  unchecked: 'shieldOff',
  passed: 'shieldPassed',
  checking: 'shield',
});

/**
 * Adds the status of the checks to the page header, and shows a persistent banner if one fails.
 * @param {RoundVerifier} verifier
 * @param {Shell} shell
 * @param {(round: number) => void} openRound
 */
export function renderFairnessIndicator(verifier, shell, openRound) {
  const open = () => openFairnessDialog(verifier, openRound);
  const indicator = shell.tools.appendChild(
    h('button', { type: 'button', class: 'fairness-indicator', title: t('fair.title'), onclick: open }),
  );

  function render() {
    const [failure] = verifier.monitor.failures;
    const state = failure
      ? 'failed'
      : verifier.monitor.incompleteReason
        ? 'unchecked'
        : verifier.passedCount > 0
          ? 'passed'
          : 'checking';
    if (indicator.dataset.state !== state) {
      indicator.dataset.state = state;
      setChildren(indicator, createIcon(ICONS[state]), h('span', {}, t(`fair.${state}`)));
    }
    const bannerText = Boolean(failure) && t('fair.failureBanner', { failure: describeFailure(failure) });
    shell.banners.setBanner('fairness', bannerText, {
      kind: 'critical',
      action: createButton(t('fair.details'), open),
    });
  }

  verifier.monitor.on('change', render);
  render();
}
