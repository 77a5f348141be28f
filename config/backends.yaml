# The agents that moai-loop can start. A command line is `command`, the permissions, the user's own
# arguments, then `prompt`.
#
#   guarded      the default permissions
#   allow        the words that permit one shell command, with any arguments
#   allow_exact  the same, with none. Where a client cannot tell them apart, `allow` serves.
#   unattended   what --unattended passes in place of those three
#   persona      the words for a hat's `agent`
#   model        the words for --model
#   own_folders  what the client writes to, from the home folder or in a variable. --sandbox allows it.
#   reply_prefix what it prints ahead of a reply
#   budget       the words that cap a turn at the money that is left
#   add_folder   the words that let it write to a folder outside its tree
#   prompt       with {prompt} for the text or {file} for its path. With neither, it goes to
#                standard input.
#   dialect      the client in src/agents that reads its output, which is otherwise plain text
#   usage_reporting  what that output reports: tokens, or cost and tokens

claude:
  command: [claude, -p, --output-format, stream-json, --verbose]
  model: [--model, "{}"]
  own_folders: [.claude/, .claude.json, $CLAUDE_CONFIG_DIR]
  guarded: [--permission-mode, acceptEdits]
  allow: [--allowedTools, "Bash({}:*)"]
  allow_exact: [--allowedTools, "Bash({})"]
  unattended: [--dangerously-skip-permissions]
  persona: [--agent, "{}"]
  budget: [--max-budget-usd, "{}"]
  dialect: claude
  usage_reporting: cost

codex:
  command: [codex, exec, --json, --skip-git-repo-check]
  model: [--model, "{}"]
  own_folders: [.codex/, $CODEX_HOME]
  guarded: [-s, workspace-write]
  unattended: [--dangerously-bypass-approvals-and-sandbox]
  add_folder: [--add-dir, "{}"]
  prompt: ["-"]
  dialect: codex
  usage_reporting: tokens

gemini:
  command: [gemini, --output-format, stream-json]
  model: [--model, "{}"]
  own_folders: [.gemini/]
  guarded: [--approval-mode, auto_edit]
  allow: [--allowed-tools, "run_shell_command({})"]
  unattended: [--approval-mode, yolo]
  dialect: gemini
  usage_reporting: tokens

qwen:
  command: [qwen, --output-format, stream-json]
  model: [--model, "{}"]
  own_folders: [.qwen/]
  guarded: [--approval-mode, auto-edit]
  allow: [--allowed-tools, "run_shell_command({})"]
  unattended: [--approval-mode, yolo]
  dialect: qwen
  usage_reporting: tokens

# Without --force it only proposes edits, so the guard is its own sandbox.
cursor:
  command: [cursor-agent, -p, --output-format, stream-json, --trust, --force]
  model: [--model, "{}"]
  own_folders: [.cursor/, .config/cursor/, .local/share/cursor-agent/]
  guarded: [--sandbox, enabled]
  unattended: [--sandbox, disabled]
  prompt: ["{prompt}"]
  dialect: cursor

kiro:
  command: [kiro-cli, chat, --no-interactive]
  model: [--model, "{}"]
  reply_prefix: "> "
  own_folders: [.kiro/, .local/share/kiro-cli/, .aws/sso/cache]
  guarded: ["--trust-tools=fs_read,fs_write"]
  unattended: [--trust-all-tools]
  persona: [--agent, "{}"]
  prompt: ["{prompt}"]

devin:
  command: [devin, -p]
  model: [--model, "{}"]
  own_folders: [.config/devin/, .local/share/devin/]
  guarded: [--permission-mode, accept-edits]
  unattended: [--permission-mode, dangerous]
  prompt: [--prompt-file, "{file}"]

# It would put quotes around a prompt that came as an argument, and escape those inside.
opencode:
  command: [opencode, run, --format, json]
  model: [--model, "{}"]
  own_folders: [.config/opencode/, .local/share/opencode/, .local/state/opencode/]
  unattended: [--dangerously-skip-permissions]
  persona: [--agent, "{}"]
  dialect: opencode
  usage_reporting: cost

aider:
  command: [aider, --yes-always, --no-auto-commits, --no-gitignore]
  model: [--model, "{}"]
  own_folders: [.aider/]
  prompt: [--message-file, "{file}"]

amp:
  command: [amp]
  own_folders: [.config/amp/, .local/share/amp/]
  unattended: [--dangerously-allow-all]
  prompt: [-x, "{prompt}"]

# Its rules match a program's name, with a subcommand only for git and gh. Longer ones permit nothing.
copilot:
  command: [copilot, -s]
  model: [--model, "{}"]
  own_folders: [.copilot/, $COPILOT_HOME]
  guarded: [--allow-tool, write]
  allow: [--allow-tool, "shell({}:*)"]
  allow_exact: [--allow-tool, "shell({})"]
  unattended: [--allow-all-tools]
  prompt: [-p, "{prompt}"]

pi:
  command: [pi, -p, --mode, json, --no-session]
  model: [--model, "{}"]
  own_folders: [.pi/]
  prompt: ["{prompt}"]
  dialect: pi
