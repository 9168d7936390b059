openapi: 3.1.0
info:
  title: agentrt gateway
  version: "1"
  description: >-
    Gives an agent a memory that keeps learning. A gateway with no tokens serves only programs on its own machine.
    With tokens, every route but /healthz needs one, and it fixes the tenant. Outside /v1/ it may be a bearer token.
servers:
  - url: http://127.0.0.1:8400
security: [{}, {token: []}, {bearer: []}]
paths:
  /v1/chat/completions:
    post: &advised
      summary: The provider's own route, advised and recorded. Any other under /v1/ passes through.
      security: [{}, {token: []}]
      parameters: &headers
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/Subject"
        - $ref: "#/components/parameters/Conversation"
      requestBody:
        required: true
        description: The provider's request, of at most 64 MiB.
        content: {application/json: {schema: {type: object}}}
      responses:
        "200":
          description: The provider's reply.
          headers:
            X-Agentrt-Conversation: {description: "The name that the request gave, or else an id.", schema: {type: string}}
            X-Agentrt-Arm: {schema: {$ref: "#/components/schemas/Arm"}}
          content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: string}}}
        default: &error {$ref: "#/components/responses/Error"}
  /v1/responses:
    post: *advised
  /v1/messages:
    post: *advised
  /agentrt/v1/outcomes:
    post:
      summary: Report how a conversation's latest task went, and finish it. Repeating this is harmless.
      parameters: *headers
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [conversation, success]
              additionalProperties: false
              properties:
                conversation: {type: string, description: Its name or its id.}
                success: {type: boolean}
      responses: &conversation
        "200":
          description: The store has it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Conversation"}}}
        default: *error
  /agentrt/v1/conversations:
    post:
      summary: Begin a conversation and get its advice, for an agent that calls its provider itself.
      parameters: *headers
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                goal: {type: string, description: "The task, for which advice is chosen."}
                subject: {type: string}
                conversation: {type: string, description: Your own name for it. Beginning it again gives the same one.}
                task: {type: string, description: "The task's id, which is kept with the episode."}
                labels: {type: object, additionalProperties: {type: string}}
      responses: *conversation
  /agentrt/v1/conversations/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    put:
      summary: Finish a conversation with all its messages, in the form of any of the three APIs.
      parameters: *headers
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                messages: {type: array, items: {type: object}}
                input: {type: array, items: {type: object}}
                system: {type: [string, array]}
                instructions: {type: string}
                success: {type: boolean, description: "Its outcome, if that is known."}
      responses: *conversation
  /agentrt/v1/report:
    get:
      summary: Whether the memory helps, and what it costs.
      parameters: &tenant [{$ref: "#/components/parameters/Tenant"}]
      responses:
        "200":
          description: The report, whose interval holds however often it is read.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        default: *error
  /agentrt/v1/subjects/{subject}:
    parameters: [{name: subject, in: path, required: true, schema: {type: string}}]
    delete:
      summary: Erase a person, with all that was learnt from them.
      parameters: *tenant
      responses:
        "200":
          description: The receipt.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        default: *error
  /agentrt/mcp:
    post:
      summary: MCP over streamable HTTP, with no sessions. Its tools search and read the memory. While there is a comparison, they need the subject or the conversation.
      parameters: *headers
      responses:
        "200": {description: A JSON-RPC reply.}
        default: *error
  /agentrt/v1/openapi.yaml:
    get:
      summary: This file.
      responses:
        "200": {description: YAML.}
  /healthz:
    get:
      summary: Liveness. It does not depend on the store or the upstream.
      security: [{}]
      responses:
        "200": {description: The gateway is running.}
  /metrics:
    get:
      summary: This process's counts, over all tenants.
      responses:
        "200": {description: Prometheus's text format.}
components:
  securitySchemes:
    token: {type: apiKey, in: header, name: X-Agentrt-Token}
    bearer: {type: http, scheme: bearer}
  parameters:
    Tenant: {name: X-Agentrt-Tenant, in: header, description: Whose memory it is., schema: {type: string, maxLength: 512, default: default}}
    Subject: {name: X-Agentrt-Subject, in: header, description: The person whom the conversation is about., schema: {type: string, maxLength: 512}}
    Conversation: {name: X-Agentrt-Conversation, in: header, description: "Your own name for it, or its id.", schema: {type: string, maxLength: 512}}
  responses:
    Error:
      description: >-
        Under /v1/, the provider's own errors pass through. The gateway's are 400 for a bad request, 401 and 403 for a
        caller that it does not serve, 404 for what the tenant does not have, 409 for an opposite outcome or other
        messages, 410 for an erased conversation, 413 for too large a body, 426 for a WebSocket, 502 for an upstream
        that cannot be reached, and 503 at a limit or, outside /v1/, for a store that fails.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: object, required: [message], properties: {type: {type: string}, message: {type: string}}}
    Arm: {enum: [memory, no-memory]}
    Conversation:
      type: object
      required: [id, conversation, arm]
      properties:
        id: {type: string}
        conversation: {type: string, description: The same as id.}
        arm: {$ref: "#/components/schemas/Arm"}
        advice: {type: string, description: "When it begins, the text to put at the end of the system prompt. It may be empty."}
    Count:
      type: object
      required: [conversations, outcomes, successes]
      properties:
        conversations: {type: integer, description: Each further task of a conversation counts too.}
        outcomes: {type: integer, description: The reported ones.}
        successes: {type: integer}
        missing: {type: integer}
        judged: {type: integer}
        judged_successes: {type: integer}
        degraded: {type: integer, description: "Those that got no advice, because the store failed or was slow."}
        advice_tokens: {type: integer, description: "An estimate of the input tokens that advice added, over all requests."}
    Effect:
      type: object
      required: [diff, diff_lo, diff_hi, verdict]
      properties:
        diff: {type: [number, "null"], description: "The rate of success with memory, less the rate without."}
        diff_lo: {type: [number, "null"]}
        diff_hi: {type: [number, "null"]}
        verdict: {enum: [better, worse, not distinguishable]}
    Report:
      $ref: "#/components/schemas/Effect"
      required: [arms, lessons, queued]
      properties:
        tenant: {type: string}
        arms: {type: object, required: [memory, no-memory], additionalProperties: {$ref: "#/components/schemas/Count"}}
        judged: {$ref: "#/components/schemas/Effect"}
        lessons: {type: integer}
        retired: {type: integer}
        queued: {type: integer, description: Work that is ready for a learner.}
        waiting: {type: integer, description: Conversations that may still get a message or an outcome.}
        problem: {type: string, description: "Why learning has stopped, such as the budget."}
        learning_cost_usd: {type: [number, "null"]}
        learning_calls: {type: integer}
    Receipt:
      type: object
      required: [tenant, conversations, queued, lessons_removed, lessons_withheld, out_of_reach]
      properties:
        tenant: {type: string}
        conversations: {type: integer}
        queued: {type: integer}
        lessons_removed: &strings {type: array, items: {type: string}}
        lessons_withheld: *strings
        out_of_reach: *strings
