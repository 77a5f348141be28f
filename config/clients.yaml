# How each agent client calls moai-loop's hooks. Each also has a file in src/agents.
#
#   programs, project_signs, home_folder
#                     what shows that it is in use: a program on PATH, a path in the project, or its
#                     folder in the user's home. The first program is asked for its version.
#   lowest_version    the oldest release in which these hooks can work
#   tested_version    the release that the tests run, as pinned in scripts/install-tools
#   shared, personal  its settings files, from the project's root
#   flat              whether a hook stands directly in its event's list
#   command_key, timeout_key
#                     a hook's keys, if they are not `command` and `timeout`
#   timeout_unit      how many of the client's units make a second
#   stop_extras       more keys for the stop hook
#   events            the client's name for each hook. `turn` is wired only by --always.
#   edit_tools        the matcher for its editing tools
#   next_step         what the user must still do

claude:
  programs: [claude]
  project_signs: [.claude, CLAUDE.md]
  home_folder: .claude
  # Before this, one unknown event made it ignore the whole settings file.
  lowest_version: 2.1.101
  tested_version: 2.1.358
  shared: .claude/settings.json
  personal: .claude/settings.local.json
  timeout_unit: 1
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit, command: UserPromptExpansion}
  edit_tools: Write|Edit|MultiEdit
  next_step: Start Claude Code again, and type /moai:loop.

codex:
  programs: [codex]
  project_signs: [.codex]
  home_folder: .codex
  tested_version: 0.177.3
  shared: .codex/hooks.json
  timeout_unit: 1
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit}
  edit_tools: apply_patch
  next_step: In Codex, trust the hooks with /hooks; until then it skips them silently. Then start a loop with `moai-loop`.

gemini:
  programs: [gemini]
  project_signs: [.gemini, GEMINI.md]
  home_folder: .gemini
  tested_version: 0.72.0
  shared: .gemini/settings.json
  timeout_unit: 1000
  events: {stop: AfterAgent, edit: AfterTool, session: SessionStart, turn: BeforeAgent}
  edit_tools: write_file|replace
  next_step: Start Gemini CLI again, and trust this folder if it asks. Then start a loop with `moai-loop`.

cursor:
  programs: [cursor-agent, cursor]
  project_signs: [.cursor, .cursorrules]
  home_folder: .cursor
  shared: .cursor/hooks.json
  flat: true
  timeout_unit: 1
  # moai-loop keeps its own count.
  stop_extras: {loop_limit: null}
  events: {stop: stop, edit: postToolUse, session: sessionStart, turn: beforeSubmitPrompt}
  edit_tools: Write
  next_step: Start a loop with `moai-loop`, and then give Cursor the task.

# Under these names for the events, its input has the same fields as Claude Code's.
copilot:
  programs: [copilot]
  project_signs: [.github/hooks, .github/copilot-instructions.md]
  home_folder: .copilot
  tested_version: 1.0.102
  shared: .github/hooks/moai-loop.json
  flat: true
  command_key: bash
  timeout_key: timeoutSec
  timeout_unit: 1
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit}
  edit_tools: Write|Edit
  next_step: Start Copilot CLI again, and trust this folder if it asks. Then start a loop with `moai-loop`.

# Old releases read every timeout as milliseconds, and new ones read those from 1000 up that way.
qwen:
  programs: [qwen]
  project_signs: [.qwen, QWEN.md]
  home_folder: .qwen
  tested_version: 0.24.4
  shared: .qwen/settings.json
  timeout_unit: 1000
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit}
  edit_tools: write_file|edit
  next_step: Start Qwen Code again. Then start a loop with `moai-loop`.

# It has no hooks of its own. moai-loop's plugin reads this file, and calls them.
opencode:
  programs: [opencode]
  project_signs: [.opencode, opencode.json, opencode.jsonc]
  home_folder: .config/opencode
  tested_version: 1.19.5
  shared: .opencode/moai-loop.json
  flat: true
  timeout_unit: 1000
  events: {stop: idle, edit: edited, session: compacting, turn: message}
  edit_tools: write|edit|multiedit|apply_patch
  next_step: Start opencode again. Then start a loop with `moai-loop`.
