// The tools are installed outside the checkout, where NODE_PATH finds them.
const js = require('@eslint/js');
const globals = require('globals');

const parsesMarkup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc'];

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-eval': 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['**/*.cjs', '**/*.mjs'], languageOptions: { globals: globals.node } },
  {
    files: ['broker/internal/web/console/**'],
    languageOptions: { globals: globals.browser },
    rules: { 'no-restricted-syntax': ['error', ...parsesMarkup.map((name) => ({ selector: `Identifier[name=${name}]`, message: 'Set text as text.' }))] },
  },
];
