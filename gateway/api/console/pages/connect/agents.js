// Each client is a function of `{url, model, contextLength, needsKey, shell}` that returns its steps.
// A step has `text`, and may have `code` or `settings` to copy. No client is given the user's key.

const launch =
  (program) =>
  ({ url, model, shell }) => {
    const command = `hobgate launch ${program} --model ${shell.quote(model)}`;
    return [
      {
        text: `Run this in your project's folder, on a machine that has \`hobgate\` and \`${program}\`.`,
        code: shell.withVariable("HOBGATE_URL", url, command),
      },
      {
        text:
          "The agent's own settings are left as they are, and secrets are hidden from a remote model. Put the " +
          "agent's arguments after `--`. Add `--print` to see its variables and command without starting it.",
      },
    ];
  };

export const AGENTS = {
  "Claude Code": launch("claude"),
  Codex: launch("codex"),
  opencode: launch("opencode"),
  "Gemini CLI": launch("gemini"),
  aider: launch("aider"),
};
