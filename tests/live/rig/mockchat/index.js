// A chat service for OpenClaw: POST /mockchat {sender, text, group?} is an incoming message, answered when its turn ends.
import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";

export default {
  id: "mockchat",
  register(api) {
    const handler = async (request, response) => {
      const { sender, text, group } = await json(request);
      const { reply, routing } = api.runtime.channel;
      const peer = group ? { kind: "group", id: group } : { kind: "direct", id: sender };
      const route = routing.resolveAgentRoute({ cfg: api.config, channel: "mockchat", accountId: "default", peer });
      const ctx = reply.finalizeInboundContext({
        Body: text,
        From: `mockchat:${sender}`,
        To: `mockchat:${peer.id}`,
        SessionKey: route.sessionKey,
        AccountId: "default",
        ChatType: peer.kind,
        SenderId: sender,
        Provider: "mockchat",
        Surface: "mockchat",
        MessageSid: randomUUID(),
        WasMentioned: true,
      });
      const dispatcherOptions = { deliver: async () => {} };
      await reply.dispatchReplyWithBufferedBlockDispatcher({ ctx, cfg: api.config, dispatcherOptions });
      response.end("{}");
      return true;
    };
    api.registerHttpRoute({ path: "/mockchat", auth: "plugin", match: "exact", handler });
  },
};
