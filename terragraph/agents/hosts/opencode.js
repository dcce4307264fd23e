// @MARK@
import { execFile } from "node:child_process"

const [program, ...hookArguments] = @HOOK@

export const Terragraph = async ({ client, directory }) => {
  const parents = new Map()
  const started = new Set()
  const replies = new Map()
  let lastTurn = Promise.resolve()

  async function topOf(id) {
    if (!parents.has(id)) {
      const session = await client.session.get({ path: { id } }).catch(() => ({}))
      parents.set(id, session.data?.parentID)
    }
    return parents.get(id) ? topOf(parents.get(id)) : id
  }

  function run(event) {
    return new Promise((resolve) => {
      const child = execFile(program, hookArguments, { timeout: 5000 }, (_, output) => resolve(output))
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify(event))
    })
  }

  // A hook that fails or is missing must not stop the conversation.
  async function send(name, id, fields = {}) {
    const top = await topOf(id)
    const agent = top === id ? {} : { agent_id: id }
    const event = { hook_event_name: name, session_id: top, cwd: directory, ...agent, ...fields }
    const reply = await run(event).then(JSON.parse).catch(() => ({}))
    if (reply.systemMessage) {
      client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } }).catch(() => {})
    }
    return reply.hookSpecificOutput ?? {}
  }

  // `opencode run` puts quotation marks around an argument that has a space.
  function typed(text) {
    const isQuoted = process.argv.includes("run") && /^".*"$/s.test(text)
    return isQuoted ? text.slice(1, -1).replaceAll('\\"', '"') : text
  }

  return {
    async "chat.message"({ sessionID }, { message, parts }) {
      const texts = parts.filter((part) => part.type === "text" && !part.synthetic)
      const answers = []
      if (!started.has(sessionID) && (await topOf(sessionID)) === sessionID) {
        started.add(sessionID)
        answers.push(await send("SessionStart", sessionID, { source: "startup" }))
      }
      const prompt = texts.map((part) => typed(part.text)).join("\n")
      answers.push(await send("UserPromptSubmit", sessionID, { prompt }))
      const text = answers.map((answer) => answer.additionalContext ?? "").join("")
      if (text && parts.length) {
        const id = `${parts.at(-1).id}t`
        parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
      }
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (tool !== "bash") return
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const answer = await send("PreToolUse", sessionID, call)
      if (answer.permissionDecision) throw new Error(answer.permissionDecisionReason)
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      if (!/^(@TOOLS@)$/.test(tool)) return
      const output = tool === "bash" ? { output: result.output, exit_code: result.metadata?.exit } : {}
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: output }
      const { additionalContext } = await send("PostToolUse", sessionID, call)
      if (additionalContext) result.output += `\n\n${additionalContext}`
    },

    async event({ event: { type, properties } }) {
      const { sessionID, part } = properties ?? {}
      if (type === "message.part.updated" && part.type === "text" && part.time?.end) {
        replies.set(part.sessionID, part.text)
      } else if (type === "session.compacted") {
        await send("PreCompact", sessionID)
      } else if (type === "session.idle" && started.has(sessionID)) {
        lastTurn = send("Stop", sessionID, { last_assistant_message: replies.get(sessionID) })
      }
    },

    async dispose() {
      await lastTurn
      for (const id of started) await send("SessionEnd", id)
    },
  }
}
