// The doctor's findings for the whole cluster.
/** @import {Finding, Group} from '../types.js' */
import { watch } from '../api.js';
import { fill, h } from '../dom.js';
import { count, plural } from '../format.js';
import { empty, figures, findingCard, heading } from '../parts.js';

const maxFindings = 200;

/** @param {AbortSignal} signal */
export function doctorPage(signal) {
  const body = h('div');
  watch('groups', signal, (/** @type {{groups: Group[], findings: Finding[]}} */ { groups, findings }) => {
    const critical = findings.filter((finding) => finding.severity === 'critical').length;
    fill(body,
      figures({
        Critical: count(critical), Warnings: count(findings.length - critical),
        'Groups examined': count(groups.length), 'Total lag': count(groups.reduce((sum, g) => sum + g.lag, 0)),
      }),
      !findings.length && empty('Nothing is wrong. A cause shows here once it has lasted 15 seconds.'),
      ...findings.slice(0, maxFindings).map(findingCard),
      findings.length > maxFindings && empty(`And ${plural(findings.length - maxFindings, 'lesser finding')}; klamm doctor lists them all.`));
  });
  return h('div', {}, heading('Doctor'), body);
}
