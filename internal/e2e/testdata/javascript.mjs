import assert from "node:assert/strict";
import { test } from "node:test";

import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { APICallError, generateText, Output, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";

const settings = { baseURL: `${process.env.ROUTER_URL}/v1`, apiKey: "unused" };
const messages = [{ role: "user", content: "Hello" }];
const expectedText = "Ẹ káàbọ̀ to Lagos";
const citySchema = z.object({ city: z.string() });

const client = new OpenAI(settings);
const sendChat = (model, options) => client.chat.completions.create({ model, messages, ...options });

test("OpenAI: chat returns text, usage and headers", async () => {
  const { data, response } = await sendChat("fast", { evalloop: { budget: "5m" } }).withResponse();
  assert.equal(data.choices[0].message.content, expectedText);
  assert.equal(data.usage.total_tokens, 15);
  assert.equal(response.headers.get("x-evalloop-model"), "chat");
  assert.ok((await client.models.list()).data.some((model) => model.id === "fast"));
});

test("OpenAI: stream returns chunks and usage", async () => {
  const stream = client.chat.completions.stream({ model: "sim/chat", messages, stream_options: { include_usage: true } });
  let chunkCount = 0;
  stream.on("content", () => chunkCount++);
  assert.equal(await stream.finalContent(), expectedText);
  assert.equal((await stream.totalUsage()).total_tokens, 15);
  assert.ok(chunkCount > 1);
});

for (const stream of [false, true]) {
  test(`OpenAI: tool calls run, with stream ${stream}`, async () => {
    const requestedCities = [];
    const weather = { name: "weather", parameters: z.toJSONSchema(citySchema), parse: JSON.parse, function: ({ city }) => requestedCities.push(city) };
    const runner = client.chat.completions.runTools({ model: "sim/tools", messages, stream, tools: [{ type: "function", function: weather }] });
    assert.equal(await runner.finalContent(), "It is warm");
    assert.deepEqual(requestedCities, ["Lagos", "Kano"]);
  });
}

test("OpenAI: truncated stream and Responses API are rejected", async () => {
  await assert.rejects(client.chat.completions.stream({ model: "sim/truncated", messages }).finalContent(), OpenAI.APIError);
  await assert.rejects(client.responses.create({ model: "fast", input: "Hello" }), { status: 404, message: /client\.chat\.completions\.create/ });
});

const openai = createOpenAI(settings);
const compatible = createOpenAICompatible({ ...settings, name: "router", includeUsage: true, supportsStructuredOutputs: true });

for (const [name, model] of Object.entries({ "@ai-sdk/openai": openai.chat, "@ai-sdk/openai-compatible": compatible })) {
  for (const call of [generateText, streamText]) {
    test(`${name}: ${call.name}`, async () => {
      const result = await call({ model: model("sim/chat"), messages });
      assert.equal(await result.text, expectedText);
      assert.equal(await result.finishReason, "stop");
      assert.equal((await result.usage).totalTokens, 15);
    });

    test(`${name}: ${call.name} with tools`, async () => {
      const requestedCities = [];
      const weather = tool({ inputSchema: citySchema, execute: ({ city }) => requestedCities.push(city) });
      const result = await call({ model: model("sim/tools"), messages, tools: { weather }, stopWhen: stepCountIs(2) });
      assert.equal(await result.text, "It is warm");
      assert.deepEqual(requestedCities, ["Lagos", "Kano"]);
    });

    test(`${name}: ${call.name} with a schema`, async () => {
      const result = await call({ model: model("sim/json"), messages, output: Output.object({ schema: citySchema }) });
      assert.deepEqual(await result.output, { city: "Lagos" });
    });
  }

  test(`${name}: truncated stream reports one error`, async () => {
    const errors = [];
    await streamText({ model: model("sim/truncated"), messages, onError: ({ error }) => errors.push(error) }).consumeStream();
    assert.equal(errors.length, 1);
  });
}

test("@ai-sdk/openai-compatible: router options are sent", async () => {
  const providerOptions = { router: { evalloop: { private: true } } };
  await assert.rejects(generateText({ model: compatible("sim/chat"), messages, providerOptions, maxRetries: 0 }), /private/);
});

test("@ai-sdk/openai: unknown options are dropped", () =>
  generateText({ model: openai.chat("sim/chat"), messages, providerOptions: { openai: { evalloop: { unknownOption: 1 } } } }));

test("@ai-sdk/openai: the default model returns 404 with a hint", () =>
  assert.rejects(generateText({ model: openai("fast"), messages }), { statusCode: 404, message: /openai\.chat\(model\)/ }));

// This test must run last, because a rejected key puts the provider in cooldown.
test("errors map to the SDKs' error types", async () => {
  await assert.rejects(sendChat("undefined-model"), { constructor: OpenAI.NotFoundError, code: "model_not_found" });
  await assert.rejects(sendChat("fast", { evalloop: { unknownOption: 1 } }), { constructor: OpenAI.BadRequestError, message: /unknownOption/ });
  await assert.rejects(sendChat("sim/unauthorized"), { constructor: OpenAI.AuthenticationError, code: "auth" });
  for (const model of [openai.chat, compatible]) {
    const error = await generateText({ model: model("undefined-model"), messages }).catch((error) => error);
    assert.ok(APICallError.isInstance(error));
    assert.equal(error.statusCode, 404);
    assert.match(error.message, /Use one of fast/);
  }
});
