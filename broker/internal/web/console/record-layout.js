// Lays out a key or a value for reading: JSON with indents and colours, and bytes as a hex dump.
/** @import {Shown} from './types.js' */
import { h } from './dom.js';

const maxIndent = 40;
// An element for each token of more JSON than this would stall the page.
const maxLaidOutCharacters = 500_000;

/** @param {Shown} shown */
export function layOut({ format, text }) {
  return format === 'json' && text.length <= maxLaidOutCharacters ? layOutJSON(text) : format === 'hex' ? hexDump(text) : text;
}

/**
 * Works on the tokens, since parsing would round large numbers and reorder names.
 * @param {string} text valid JSON
 */
function layOutJSON(text) {
  const tokens = text.match(/"(?:[^"\\]+|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:]+/g) ?? [];
  const laidOut = new DocumentFragment();
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, maxIndent))}`;
  tokens.forEach((token, i) => {
    if (token === '{' || token === '[') {
      depth++;
      laidOut.append(token + newLine());
    } else if (token === '}' || token === ']') {
      depth--;
      laidOut.append(newLine() + token);
    } else if (token === ',' || token === ':') {
      laidOut.append(token + (token === ',' ? newLine() : ' '));
    } else {
      laidOut.append(h('span', { className: tokens[i + 1] === ':' ? 'json-name' : token[0] === '"' ? 'json-string' : 'json-literal' }, token));
    }
  });
  return laidOut;
}

/** @param {string} hex */
function hexDump(hex) {
  return (hex.match(/.{1,32}/g) ?? []).map((row, i) => {
    const pairs = row.match(/../g) ?? [];
    const letters = pairs.map((pair) => parseInt(pair, 16)).map((code) => (code >= 32 && code < 127 ? String.fromCharCode(code) : '.'));
    return `${(16 * i).toString(16).padStart(6, '0')}  ${pairs.join(' ').padEnd(47)}  ${letters.join('')}`;
  }).join('\n');
}
