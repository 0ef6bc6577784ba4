// The part of a page that takes a right to see.
/** @import {Child} from '../dom.js' */
import { watch } from '../api.js';
import { fill, h, patch } from '../dom.js';
import { empty } from '../parts.js';

/**
 * Shows content while a route answers, and otherwise the broker's sentence that names the missing right.
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {{what: string, show: (answer: any) => void, content: Child[], actions?: HTMLButtonElement[]}} parts the actions are hidden with the content
 */
export function guarded(route, signal, { what, show, content, actions = [] }) {
  const body = h('div', {}, ...content);
  const refusal = h('div');
  /** @param {boolean} allowed */
  const allow = (allowed) => [body, ...actions].forEach((element) => (element.hidden = !allowed));
  allow(false);
  const refresh = watch(route, signal, (answer) => {
    fill(refusal);
    allow(true);
    show(answer);
  }, (failure) => {
    allow(false);
    patch(refusal, empty({ title: `You may not see ${what}`, hint: `${failure.message}.` }));
  });
  return { element: h('div', {}, refusal, body), refresh };
}
