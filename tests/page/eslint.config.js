const js = require("@eslint/js");
const globals = require("globals");

// A page's scripts share one scope, so they are linted as the page has them: joined, on standard input.
module.exports = [
  js.configs.recommended,
  { languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["*.js"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
];
