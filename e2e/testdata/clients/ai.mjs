// Plays one streamed conversation with a tool on Vercel's ai, with the provider that the first argument names.
import { createRequire } from "node:module";

const load = (name) => import(createRequire(process.env.CLIENT_MODULES + "/").resolve(name));
const [{ streamText, stepCountIs, tool }, { createOpenAI }, { createAnthropic }, { z }] = await Promise.all(
  ["ai", "@ai-sdk/openai", "@ai-sdk/anthropic", "zod"].map(load),
);
const [provider, prompt] = process.argv.slice(2);
const baseURL = process.env.OPENAI_BASE_URL;
const result = streamText({
  model: { openai: createOpenAI, anthropic: createAnthropic }[provider]({ baseURL })("m"),
  system: "Be brief.",
  prompt,
  tools: { run: tool({ inputSchema: z.object({ command: z.string() }), execute: async () => "checked" }) },
  stopWhen: stepCountIs(5),
});
console.log(await result.text);
