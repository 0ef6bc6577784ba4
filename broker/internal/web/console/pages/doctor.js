// The doctor's findings for the whole cluster.
/** @import {Finding, Report} from '../types.js' */
import { watch } from '../api.js';
import { h, patch } from '../dom.js';
import { count, plural } from '../format.js';
import { empty, figures, findingCards, heading } from '../parts.js';

const maxFindings = 200;

/** @param {AbortSignal} signal */
export function doctorPage(signal) {
  const body = h('div');
  watch('groups', signal, (/** @type {Report} */ { groups, findings, gaps }) => {
    /** @param {Finding['severity']} severity */
    function tally(severity) {
      const found = findings.filter((finding) => finding.severity === severity).length;
      return h('span', { className: found ? severity : '' }, count(found));
    }
    patch(body,
      figures({
        Critical: tally('critical'), Warnings: tally('warning'),
        'Groups examined': count(groups.length), 'Total lag': gaps ? 'unknown' : count(groups.reduce((sum, g) => sum + g.knownLag, 0)),
      }),
      !findings.length && (gaps
        ? empty({ title: 'Part of the cluster cannot be examined', hint: 'There are no findings in the rest.' })
        : empty({ title: 'Nothing is wrong', hint: 'A cause shows here once it has lasted 15 seconds.' }, 'well')),
      ...findingCards(findings.slice(0, maxFindings)),
      findings.length > maxFindings && empty(`And ${plural(findings.length - maxFindings, 'lesser finding')}; klamm doctor lists them all.`));
  });
  return h('div', {}, heading('Doctor', { about: 'Why consumers are behind, worst first' }), body);
}
