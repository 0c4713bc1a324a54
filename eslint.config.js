import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['**/target/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { ignoreRestSiblings: true }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: ['web/**'], languageOptions: { globals: globals.node } },
  // Browser tests hand functions to the page.
  { files: ['web/**', 'tests/browser/**'], languageOptions: { globals: globals.browser } },
  {
    files: ['web/**'],
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: "Players' text must stay text: build nodes with ui/dom.js.",
        })),
      ],
    },
  },
];
