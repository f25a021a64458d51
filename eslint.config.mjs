import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".tools/", "artifacts/", "tests/apps/dist/", "**/_app/.next/", "**/_app/dist/"] },
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
];
