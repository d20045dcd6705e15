import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Text stays text: build nodes, or let the server render." }));

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", curly: "error", "prefer-const": "error", "no-eval": "error", "no-implied-eval": "error", "no-restricted-properties": ["error", ...markup] } },
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.browser, Sortable: "readonly" } } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
];
