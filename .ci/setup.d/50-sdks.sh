# OpenAI's and Anthropic's own Python SDKs are run through the gateway.
sdks=$(scripts/venv.sh sdks openai==3.76.1 anthropic==2.25.0)
export AGENTRT_TEST_SDKS=$sdks/bin/python
