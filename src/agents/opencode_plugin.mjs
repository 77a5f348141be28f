// Written by moai-loop. It calls the hooks in ../moai-loop.json, since opencode has none of its own.

import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";

/**
 * Runs the hook for an event, and returns its answer. A hook that fails lets the agent go on.
 * @param {string} event
 * @param {{cwd: string, [field: string]: unknown}} input
 * @param {string} [tool] The tool that has just run, which the hook's matcher must name.
 * @returns {Promise<any>}
 */
async function callHook(event, input, tool) {
  try {
    const settings = await readFile(new URL("../moai-loop.json", import.meta.url), "utf8");
    const hook = JSON.parse(settings).hooks[event]?.[0];
    if (!hook || (tool && !hook.matcher.split("|").includes(tool))) return {};
    const child = spawn("/bin/sh", ["-c", hook.command], { cwd: input.cwd, timeout: hook.timeout });
    // A timeout ends only the shell, and the hook would keep these open.
    child.on("exit", (_, signal) => {
      if (signal) for (const pipe of [child.stdout, child.stderr]) pipe.destroy();
    });
    let printed = "";
    let complaint = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (complaint += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
    const status = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
    if (status !== 0) throw new Error(complaint || "its hook did not answer in time");
    return JSON.parse(printed || "{}");
  } catch (error) {
    return { systemMessage: `moai-loop verified nothing: ${error}` };
  }
}

/** @param {{client: any, directory: string}} opencode */
export async function MoaiLoop({ client, directory }) {
  /** @type {Map<string, string>} The guidance that each session is at work on, if any. */
  const guidance = new Map();
  /** @type {Map<string, Promise<void>>} The sessions whose work is being judged. */
  const rounds = new Map();
  let isClosing = false;

  /** @param {string} id */
  const about = (id) => ({ session_id: id, cwd: directory });

  /** @param {string | undefined} message */
  function tell(message) {
    if (!message) return;
    if (isClosing) console.error(message);
    else client.tui.showToast({ body: { title: "moai-loop", message, variant: "info" } }).catch(() => {});
  }

  /** @param {string} id */
  async function playRound(id) {
    const session = await client.session.get({ path: { id } });
    const messages = await client.session.messages({ path: { id }, query: { limit: 1 } });
    const last = messages.data?.at(-1);
    // A subagent's session has a parent, and a turn that the person broke off has an error.
    if (session.data?.parentID || last?.info.role !== "assistant" || last.info.error) return;

    const texts = last.parts.filter((/** @type {any} */ part) => part.type === "text");
    const answer = await callHook("idle", {
      ...about(id),
      stop_hook_active: guidance.has(id),
      last_assistant_message: texts.map((/** @type {any} */ part) => part.text).join("\n"),
    });
    tell(answer.systemMessage);
    if (answer.decision !== "block") return;
    if (isClosing) {
      tell("moai-loop: work is left, and `opencode run` does not wait. Use `moai-loop run --agent opencode`.");
      return;
    }
    guidance.set(id, answer.reason);
    const { agent, providerID, modelID } = last.info;
    const body = { agent, model: { providerID, modelID }, parts: [{ type: "text", text: answer.reason }] };
    await client.session.promptAsync({ path: { id }, body });
  }

  return {
    /** @param {{event: any}} input */
    async event({ event }) {
      const id = event.properties?.sessionID;
      if (event.type !== "session.idle" || rounds.has(id)) return;
      const round = playRound(id).catch((error) => tell(`moai-loop verified nothing: ${error}`));
      rounds.set(id, round);
      await round;
      rounds.delete(id);
    },

    /** @param {{sessionID: string}} input @param {{parts: any[]}} message */
    async "chat.message"({ sessionID }, { parts }) {
      if (guidance.has(sessionID) && parts[0]?.text === guidance.get(sessionID)) return;
      guidance.delete(sessionID);
      tell((await callHook("message", about(sessionID))).systemMessage);
    },

    /** @param {{tool: string, sessionID: string, args: any}} input @param {{output: string}} result */
    async "tool.execute.after"({ tool, sessionID, args }, result) {
      const edit = {
        tool_name: tool === "write" ? "Write" : "Edit",
        tool_input: { file_path: args?.filePath, patch: args?.patchText },
      };
      const answer = await callHook("edited", { ...about(sessionID), ...edit }, tool);
      const findings = answer.hookSpecificOutput?.additionalContext;
      if (findings) result.output += `\n\n${findings}`;
    },

    /** @param {{sessionID: string}} input @param {{context: string[]}} summary */
    async "experimental.session.compacting"({ sessionID }, summary) {
      const standing = (await callHook("compacting", about(sessionID))).hookSpecificOutput?.additionalContext;
      if (standing) summary.context.push(standing);
    },

    async dispose() {
      isClosing = true;
      // Once it is closing, opencode may never answer a question that a round has asked it.
      const patience = new Promise((resolve) => setTimeout(resolve, 600_000).unref());
      await Promise.race([Promise.all(rounds.values()), patience]);
    },
  };
}
