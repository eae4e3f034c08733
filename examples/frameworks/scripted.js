// Runs an example with a model that follows a script, so that it needs no account. It prints what the model heard.
//   node scripted.js langgraph|ai-sdk REQ/TASK AMOUNT...
import { connect } from 'countersign';

const [framework, task, ...amounts] = process.argv.slice(2);
const script = amounts.map((amount) => ({ order: 'A-1', amount: Number(amount) }));
const prompt = 'Refund order A-1.';
const client = connect();
const refunded = [];

async function refund({ order, amount }) {
  refunded.push(amount);
  return `refunded ${amount} of ${order}`;
}

async function langgraph() {
  const { BaseChatModel } = await import('@langchain/core/language_models/chat_models');
  const { AIMessage } = await import('@langchain/core/messages');
  const { refundAgent } = await import('./langgraph.js');
  let heard;
  class Scripted extends BaseChatModel {
    _llmType() {
      return 'scripted';
    }
    bindTools() {
      return this;
    }
    async _generate(messages) {
      heard = messages.filter(({ type }) => type === 'tool').map(({ content }) => content);
      const args = script[heard.length];
      const calls = args ? [{ id: `call-${heard.length}`, name: 'refund', args }] : [];
      return { generations: [{ text: '', message: new AIMessage({ content: '', tool_calls: calls }) }] };
    }
  }
  await refundAgent({ model: new Scripted({}), client, task, refund }).invoke({ messages: [prompt] });
  return heard;
}

async function aiSdk() {
  const { MockLanguageModelV3 } = await import('ai/test');
  const { refundAgent } = await import('./ai-sdk.js');
  let heard;
  const model = new MockLanguageModelV3({
    async doGenerate({ prompt: messages }) {
      heard = messages.flatMap(({ role, content }) =>
        role === 'tool' ? content.map(({ output }) => output.value) : [],
      );
      const input = JSON.stringify(script[heard.length]);
      return {
        content: input ? [{ type: 'tool-call', toolCallId: `call-${heard.length}`, toolName: 'refund', input }] : [],
        finishReason: { unified: input ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });
  await refundAgent({ model, client, task, refund }).generate({ prompt });
  return heard;
}

const heard = await (framework === 'langgraph' ? langgraph() : aiSdk()).finally(() => client.close());
console.log(JSON.stringify({ heard, refunded }, null, 2));
