# The example methods run the real packages, and the paper's table is compiled.
apt_install texlive-latex-base
AGENTRT_TEST_MEM0=$(scripts/venv.sh mem0 mem0ai==2.2.1)/bin/python
# ace-framework asks for PyPI's tau2, an unrelated project that it does not need here, so its other needs are named.
AGENTRT_TEST_ACE=$(PYTHON=$AGENTRT_CI_CACHE/conda-python3.12/bin/python3.12 scripts/venv.sh ace litellm==1.115.1 'pydantic-ai-slim[openai]==2.84.0' rank-bm25==0.2.2 tenacity==9.2.1 click==8.5.1)/bin/python
"$AGENTRT_TEST_ACE" -c 'import ace' 2>/dev/null || "$AGENTRT_TEST_ACE" -m pip install --quiet --disable-pip-version-check --no-deps ace-framework==0.13.0
export AGENTRT_TEST_MEM0 AGENTRT_TEST_ACE
