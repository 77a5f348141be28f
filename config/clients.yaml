# How each agent client calls moai-loop's hooks. Each also has a file in src/agents.
#
#   shared, personal  its settings files, from the project's root
#   flat              whether a hook stands directly in its event's list
#   timeout_unit      how many of the client's units make a second
#   events            the client's name for each hook. `turn` is wired only by --always.
#   edit_tools        the matcher for its editing tools
#   next_step         what the user must still do

claude:
  shared: .claude/settings.json
  personal: .claude/settings.local.json
  timeout_unit: 1
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit, command: UserPromptExpansion}
  edit_tools: Write|Edit|MultiEdit
  next_step: Start Claude Code again, and type /moai:loop.

codex:
  shared: .codex/hooks.json
  timeout_unit: 1
  events: {stop: Stop, edit: PostToolUse, session: SessionStart, turn: UserPromptSubmit}
  edit_tools: apply_patch
  next_step: In Codex, trust the hooks with /hooks; until then it skips them silently. Then start a loop with `moai-loop`.

gemini:
  shared: .gemini/settings.json
  timeout_unit: 1000
  events: {stop: AfterAgent, edit: AfterTool, session: SessionStart, turn: BeforeAgent}
  edit_tools: write_file|replace
  next_step: Start Gemini CLI again, and trust this folder if it asks. Then start a loop with `moai-loop`.

cursor:
  shared: .cursor/hooks.json
  flat: true
  timeout_unit: 1
  events: {stop: stop, edit: postToolUse, session: sessionStart, turn: beforeSubmitPrompt}
  edit_tools: Write
  next_step: Start a loop with `moai-loop`.
