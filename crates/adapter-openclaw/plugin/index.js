// Written by `token-optimizer setup`, which replaces any edit. It reports to the binary, which decides everything.
const BINARY = "token-optimizer";
const HOOKS = [
  "before_prompt_build",
  "agent_end",
  "before_compaction",
  "after_compaction",
  "before_reset",
  "session_end",
];
const CONTEXT_FIELDS = [
  "runId",
  "sessionId",
  "sessionKey",
  "workspaceDir",
  "trigger",
  "channel",
  "messageProvider",
  "senderId",
  "inputProvenance",
];

// The gateway does not wait for the end of a turn, so a conversation's calls take turns here: an end must not overtake
// the next begin.
const queues = new Map();

function inTurn(key, call) {
  const done = (queues.get(key) ?? Promise.resolve()).then(call).catch(() => undefined);
  queues.set(key, done);
  void done.then(() => queues.get(key) === done && queues.delete(key));
  return done;
}

export default {
  id: "token-optimizer",
  register(api) {
    const report = async (hook, event, context) => {
      // The event's `messages` is the whole history, so only these fields are sent.
      const { prompt, reason, runId } = event;
      const ctx = Object.fromEntries(CONTEXT_FIELDS.map((name) => [name, context[name]]));
      const input = JSON.stringify({ hook, event: { prompt, reason, runId }, ctx });
      const options = { input, timeoutMs: 10_000 };
      const { stdout } = await api.runtime.system.runCommandWithTimeout([BINARY, "hook", "openclaw"], options);
      const added = stdout && JSON.parse(stdout).context;
      return added ? { prependContext: added } : undefined;
    };
    const tell = (hook, event, context) => inTurn(context?.sessionKey, () => report(hook, event, context));
    for (const hook of HOOKS) api.on(hook, (event, context) => tell(hook, event, context));
    // Not awaited, because the gateway blocks the tool when this hook is slow.
    api.on("before_tool_call", (event, context) => {
      if (event?.toolName === "sessions_spawn") void tell("before_tool_call", event, context);
    });
  },
};
