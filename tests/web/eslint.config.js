const { configs } = require('@eslint/js');

module.exports = [
  configs.recommended,
  {
    rules: {
      // tsc knows the browser's and Node's globals, and reports any other.
      'no-undef': 'off',
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      // Names from a profile must stay text.
      'no-restricted-properties': [
        'error',
        { property: 'innerHTML' },
        { property: 'outerHTML' },
        { property: 'insertAdjacentHTML' },
      ],
    },
  },
  { files: ['tests/**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
