/** Returns a string literal for JSON. Python, JavaScript and YAML read it in the same way. */
export const literal = (text) => JSON.stringify(text);

const PLAIN_WORD = /^\w[\w.:/-]*$/;

// A backslash goes outside the quotes too, since fish reads it as an escape inside them.
const quoteForPosix = (text) => (PLAIN_WORD.test(text) ? text : `'${text.replace(/['\\]/g, "'\\$&'")}'`);

// PowerShell also ends a string at a curly quote.
const quoteForPowerShell = (text) => `'${text.replace(/['‘’‚‛]/g, "$&$&")}'`;

/** Each shell can quote a word, and put a variable in the environment of a command. */
export const SHELLS = {
  posix: {
    title: "bash or zsh",
    quote: quoteForPosix,
    withVariable: (name, value, command) => `${name}=${quoteForPosix(value)} ${command}`,
  },
  powershell: {
    title: "PowerShell",
    quote: quoteForPowerShell,
    withVariable: (name, value, command) => `$env:${name} = ${quoteForPowerShell(value)}\n${command}`,
  },
};

/** Whether the text has a character that cannot be seen, or that a terminal would act on even inside quotes. */
export const hasControlCharacter = (text) => /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u.test(text);
