import { formatNumber } from '../../text/format.js';
import { createField, h } from '../../ui/dom.js';
import { fetchResource, getCurrencyFormat } from '../api-client.js';
import { createChart } from '../chart.js';
import { createBadge, createCard, createDataTable, createMessageCard, createTiles } from '../components.js';
import { formatIdentifier, formatPercentage } from '../format.js';
import { createCsvButton, createFilterForm, createSelect } from '../forms.js';

/**
 * @typedef {{period: string, currency: string, game: string, outlier: boolean} & Record<'rounds' | 'bets' |
 *   'turnover' | 'paid' | 'grossRevenue' | 'actualReturn' | 'theoreticalReturn' | 'margin', number>} Line
 */
/** @typedef {{from: string, to: string, by: 'day' | 'hour', lines: Line[], totals: Line[]}} Report */

const DAY_MS = 86_400_000;
const MAX_ROWS = 400;

/** Every period of the report, also those without bets. @param {Report} report */
function listPeriods({ from, to, by }) {
  const step = by === 'day' ? DAY_MS : DAY_MS / 24;
  return Array.from({ length: (Date.parse(to) + DAY_MS - Date.parse(from)) / step }, (_, index) => {
    const start = new Date(Date.parse(from) + index * step).toISOString();
    const hour = start.slice(from === to ? 11 : 5, 16).replace('T', ' ');
    return by === 'day'
      ? { key: start.slice(0, 10), label: start.slice(5, 10) }
      : { key: `${start.slice(0, 16)}Z`, label: hour };
  });
}

/** One currency's figures in one game. @param {Report} report @param {Line} total */
function renderSection(report, total) {
  const format = getCurrencyFormat(total.currency);
  const lines = report.lines.filter((line) => line.currency === total.currency && line.game === total.game);
  const byPeriod = new Map(lines.map((line) => [line.period, line]));
  /** @param {(line: Line) => import('../chart.js').Point} toPoint */
  const buildSeries = (toPoint) =>
    listPeriods(report).map(({ key, label }) => {
      const line = byPeriod.get(key);
      return { label, point: line && toPoint(line) };
    });
  /** @param {'turnover' | 'grossRevenue'} name */
  const buildAmountSeries = (name) =>
    buildSeries((line) => ({
      value: line[name] / 10 ** format.decimals,
      tooltip: `${line.period}: ${format.formatWithCode(line[name])}`,
    }));
  const returns = buildSeries(({ period, actualReturn, theoreticalReturn: mean, margin, outlier }) => ({
    value: actualReturn * 100,
    band: [Math.max(0, mean - margin) * 100, mean * 100, (mean + margin) * 100],
    isOutlier: outlier,
    tooltip: `${period}: ${formatPercentage(actualReturn)}, against ${formatPercentage(mean)} ± ${formatPercentage(margin)}`,
  }));
  const rows = lines
    .slice(-MAX_ROWS)
    .toReversed()
    .map((line) => [
      line.period.replace('T', ' ').replace('Z', ''),
      ...[line.rounds, line.bets].map(formatNumber),
      ...[line.turnover, line.paid, line.grossRevenue].map((units) => format.formatAmount(units)),
      h(
        'span',
        {},
        line.outlier && createBadge('Outlier', 'danger'),
        ` ${formatPercentage(line.actualReturn)}`,
      ),
      formatPercentage(line.theoreticalReturn),
    ]);
  const headings = [
    `${formatIdentifier(report.by)} (UTC)`,
    'Rounds',
    'Bets',
    'Turnover',
    'Payouts',
    'Gross revenue',
    'Return',
    'In theory',
  ];
  return [
    h(
      'h2',
      { class: 'state' },
      `${formatIdentifier(total.game)} · ${total.currency}`,
      total.outlier && createBadge('Outlier', 'danger'),
    ),
    createTiles([
      ['Turnover', format.formatAmount(total.turnover), 'Without cancelled bets'],
      [
        'Gross revenue',
        format.formatAmount(total.grossRevenue),
        `${format.formatAmount(total.paid)} in payouts`,
      ],
      [
        'Return',
        formatPercentage(total.actualReturn),
        `${formatPercentage(total.theoreticalReturn)} ± ${formatPercentage(total.margin)} in theory`,
      ],
      ['Bets', formatNumber(total.bets), `Rounds: ${formatNumber(total.rounds)}`],
    ]),
    h(
      'div',
      { class: 'charts' },
      createChart('Turnover', buildAmountSeries('turnover'), 'info'),
      createChart('Gross revenue', buildAmountSeries('grossRevenue'), 'success'),
      createChart('Return, and the range that chance explains', returns, 'warning', '%'),
    ),
    createCard(
      lines.length > MAX_ROWS ? `The last ${MAX_ROWS}; the CSV file has all` : `By ${report.by}`,
      [],
      createDataTable(headings, rows, ''),
    ),
  ];
}

/** @type {import('../page.js').Page} */
export async function renderReportsPage({ query, status }) {
  /** @type {Report} */
  const report = await fetchResource('report', Object.fromEntries(query));
  /** @type {[string, string][]} */
  const currencies = Object.keys(status.decimals).map((code) => [code, code]);
  const filterForm = createFilterForm(
    'reports',
    'Show',
    createField('From', h('input', { type: 'date', name: 'from', value: report.from })),
    createField('To', h('input', { type: 'date', name: 'to', value: report.to })),
    createField(
      'By',
      createSelect(
        'by',
        [
          ['day', 'Day'],
          ['hour', 'Hour'],
        ],
        report.by,
      ),
    ),
    createField('Currency', createSelect('currency', [['', 'All'], ...currencies], query.get('currency'))),
  );
  return [
    h('div', { class: 'toolbar' }, filterForm, createCsvButton('report.csv', filterForm)),
    !report.totals.length && createMessageCard('No bets were played on these days.'),
    ...report.totals.flatMap((total) => renderSection(report, total)),
  ];
}
