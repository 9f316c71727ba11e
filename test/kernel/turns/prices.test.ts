import assert from 'node:assert/strict';
import { findPricer } from '../../../core/kernel/turns/prices.js';

const usage = (counts) => ({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0, estimated: false, ...counts });

describe('prices', () => {
  const cached = usage({ input: 6e6, output: 1e6, cacheRead: 2e6, cacheWrite: 1e6 });

  it('charges each kind of token once, at its own price', () => {
    assert.equal(findPricer('ollama/x', { input: 1, output: 10, cacheRead: 100, cacheWrite: 1000 })(cached), 1213);
  });

  it('charges cached tokens as input unless they have a price, which may be zero', () => {
    assert.equal(findPricer('ollama/x', { input: 1, output: 10 })(cached), 16);
    assert.equal(findPricer('ollama/x', { input: 1, output: 10, cacheRead: 0 })(cached), 14);
  });

  it("knows each hosted provider's list prices, in which cached input is cheaper", () => {
    for (const model of ['anthropic/claude-sonnet-4-5', 'openai/gpt-4o', 'google/gemini-2.5-flash']) {
      const price = findPricer(model, undefined);
      const [fresh, reused] = [0, 1000].map((cacheRead) => price(usage({ input: 1000, cacheRead })));
      assert.ok(reused > 0 && reused < fresh && fresh < 0.1, model);
    }
  });

  it("prefers the config's price to the list's", () => {
    assert.equal(findPricer('openai/gpt-4o', { input: 0, output: 0 })(cached), 0);
  });

  it("has no price for an unlisted model, nor for a listed name on someone else's server", () => {
    for (const model of ['openai/homemade', 'ollama/homemade', 'compatible/gpt-4o', 'scripted/script']) {
      assert.equal(findPricer(model, undefined), undefined, model);
    }
  });

  it('still charges for cached tokens that a provider left out of its input count', () => {
    for (const own of [undefined, { input: 1, output: 1 }]) {
      const price = findPricer('anthropic/claude-sonnet-4-5', own);
      assert.equal(price(usage({ input: 5, cacheRead: 1000 })), price(usage({ input: 1000, cacheRead: 1000 })));
    }
  });
});
