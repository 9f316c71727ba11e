import { createGoogleGenerativeAI, type GoogleGenerativeAIProviderSettings } from '@ai-sdk/google';
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { JsonObject } from '../../../core/kernel/base/json.js';
import { hasFreeFormObject } from './schemas.js';
import type { Fetch, StreamingModel } from './types.js';

interface GeminiRequest {
  tools?: { functionDeclarations?: { name: string; parameters?: unknown; parametersJsonSchema?: unknown }[] }[];
}

/**
 * The AI SDK's provider sends a tool's schema as `parameters`, in which an object must name its keys. A tool that
 * takes a record is sent as `parametersJsonSchema` instead, for which the provider has no option.
 */
export function geminiModel(
  settings: GoogleGenerativeAIProviderSettings & { fetch: Fetch },
  modelId: string,
): StreamingModel {
  const model = createGoogleGenerativeAI(settings)(modelId);
  return {
    provider: model.provider,
    modelId,
    doStream(options) {
      const schemas = freeFormSchemasOf(options);
      if (schemas.size === 0) return model.doStream(options);
      const fetchWithSchemas: Fetch = (url, init) =>
        settings.fetch(url, {
          ...init,
          body: typeof init?.body === 'string' ? withSchemas(init.body, schemas) : init?.body,
        });
      return createGoogleGenerativeAI({ ...settings, fetch: fetchWithSchemas })(modelId).doStream(options);
    },
  };
}

function freeFormSchemasOf({ tools = [] }: LanguageModelV3CallOptions): Map<string, object> {
  return new Map(
    tools.flatMap((tool) =>
      tool.type === 'function' && hasFreeFormObject(tool.inputSchema as JsonObject)
        ? [[tool.name, tool.inputSchema]]
        : [],
    ),
  );
}

function withSchemas(body: string, schemas: Map<string, object>): string {
  const request = JSON.parse(body) as GeminiRequest;
  for (const declaration of request.tools?.flatMap((tool) => tool.functionDeclarations ?? []) ?? []) {
    const schema = schemas.get(declaration.name);
    if (schema) Object.assign(declaration, { parameters: undefined, parametersJsonSchema: schema });
  }
  return JSON.stringify(request);
}
